// The C functions that read frames.
#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstring>
#include <memory>
#include <tuple>
#include <utility>

#include "engine/ring/client/c_types.h"
#include "engine/ring/client/failure.h"
#include "engine/ring/client/listing.h"
#include "engine/ring/files.h"
#include "engine/ring/reader.h"

using namespace rdmascope;
using ring::fail;
using ring::Mapping;
using ring::Reader;
using ring::WriterState;

struct rdmascope_reader {
  Reader ring;
  Mapping::Access access;
  std::unique_ptr<ring::CStream> stream = std::make_unique<ring::CStream>(ring.schema());

  // What the last examination found.
  int ending = 0;  ///< An errno if the ring has ended.
  const char* reason = "";
  bool stalled = false;
  Nanos next_examination = 0;
};

namespace {

/// With the coarse clock's 10 ms at worst, this keeps the header's promise of 20 ms.
constexpr Nanos kExaminationPeriod = 10 * kMillisecond;
constexpr Nanos kShortestNap = 50 * kMicrosecond;
constexpr int kSpinsBetweenClockReads = 256;
constexpr const char* kDamaged = "the ring's file was truncated or overwritten; a running engine will replace it";

void relax_cpu() noexcept {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

std::pair<int, const char*> ending_of(Reader& ring, WriterState state) noexcept {
  if (ring.fate() == Reader::Fate::replaced) return {ESTALE, "a new ring has replaced this one; follow it"};
  if (ring.damaged()) return {EIO, kDamaged};
  if (state == WriterState::stopped) return {EPIPE, "the engine has stopped publishing this stream"};
  if (state == WriterState::killed) return {EPIPE, "the engine was killed"};
  return {0, ""};
}

/// Looks whether the ring has ended. That takes system calls, so it is done seldom unless `now`.
void examine(rdmascope_reader& reader, bool now = false) noexcept {
  const Nanos time = read_clock(CLOCK_MONOTONIC_COARSE);
  if (!now && time < reader.next_examination) return;
  reader.next_examination = time + kExaminationPeriod;
  const WriterState state = reader.ring.status().state;
  reader.stalled = state == WriterState::stalled;
  std::tie(reader.ending, reader.reason) = ending_of(reader.ring, state);
}

/// What to return when there was no frame. The last ones may have come just before the end was seen.
int nothing_to_read(rdmascope_reader& reader, bool examine_now = false) noexcept {
  examine(reader, examine_now);
  return reader.ending == 0 || reader.ring.next_time() ? 0 : fail(reader.ending, reader.reason);
}

/// Counts down a timeout of any length.
class Countdown {
 public:
  explicit Countdown(Nanos timeout) noexcept : timeout_(std::max<Nanos>(timeout, 0)) {}
  [[nodiscard]] Nanos left() const noexcept { return timeout_ - (monotonic_now() - start_); }

 private:
  Nanos timeout_;
  Nanos start_ = monotonic_now();
};

int interrupted() noexcept { return fail(EINTR, "a signal ended the wait"); }

Reader attach(const std::string& directory, const std::string& stream, Mapping::Access access) {
  try {
    return Reader(directory + '/' + ring::file_name_of(stream), access);
  } catch (const ring::SystemError& error) {
    if (error.code() != ENOENT) throw;
  }
  std::vector<std::string> names;
  for (const Schema& schema : ring::list_streams(directory)) names.push_back(schema.name);
  ring::throw_unknown(directory, "stream", stream, names);
}

bool move_to_successor(rdmascope_reader& reader) {
  if (reader.ring.fate() != Reader::Fate::replaced) return false;
  try {
    Reader successor(reader.ring.path(), reader.access);
    successor.resume_from(reader.ring);
    reader = {std::move(successor), reader.access};
    return true;
  } catch (const ring::SystemError& error) {
    if (error.code() != ENOENT) throw;
    return false;
  }
}

}  // namespace

int rdmascope_open(const char* directory, const char* stream, unsigned options, rdmascope_reader** reader) {
  *reader = nullptr;
  if (stream == nullptr) return fail(EINVAL, "no stream was named; rdmascope_list_open() lists them");
  if ((options & ~(RDMASCOPE_FROM_OLDEST | RDMASCOPE_NO_SIGBUS_HANDLER)) != 0) {
    return fail(EINVAL, "librdmascope " RDMASCOPE_VERSION " does not know one of the options");
  }
  return ring::shielded([&] {
    const bool guarded = (options & RDMASCOPE_NO_SIGBUS_HANDLER) == 0;
    const auto access = guarded ? Mapping::Access::read : Mapping::Access::read_unguarded;
    // Absolute, so that the program may change its working directory.
    *reader =
        new rdmascope_reader{attach(ring::absolute(ring::directory_or_default(directory)), stream, access), access};
    (options & RDMASCOPE_FROM_OLDEST) != 0 ? (*reader)->ring.seek_oldest() : (*reader)->ring.seek_latest();
    return 0;
  });
}

void rdmascope_close(rdmascope_reader* reader) { delete reader; }

const rdmascope_stream* rdmascope_get_stream(const rdmascope_reader* reader) { return reader->stream->get(); }

int rdmascope_next(rdmascope_reader* reader, rdmascope_frame* frame, uint64_t* values, uint8_t* flags) {
  FrameHeader header;
  if (!reader->ring.next({&header, values, flags})) return nothing_to_read(*reader);
  *frame = ring::to_c(header);
  return 1;
}

int rdmascope_burst(rdmascope_reader* reader, rdmascope_frame* frames, uint64_t* values, uint8_t* flags, size_t max) {
  return rdmascope_burst_pma(reader, frames, values, flags, nullptr, max);
}

int rdmascope_burst_pma(rdmascope_reader* reader, rdmascope_frame* frames, uint64_t* values, uint8_t* flags,
                        rdmascope_pma* pma, size_t max) {
  const size_t width = reader->stream->get()->counter_count;
  FrameHeader header;
  PmaView view;
  ring::Destination to{&header, values, flags, pma != nullptr ? &view : nullptr};
  int count = 0;
  for (const int most = static_cast<int>(std::min<size_t>(max, INT_MAX)); count < most; ++count) {
    if (!reader->ring.next(to)) return count > 0 ? count : nothing_to_read(*reader);
    frames[count] = ring::to_c(header);
    if (pma != nullptr) std::memcpy(&pma[count], &view, sizeof view);
    if (values != nullptr) to.values += width;
    if (flags != nullptr) to.flags += width;
  }
  return count;
}

int rdmascope_latest(rdmascope_reader* reader, rdmascope_frame* frame, uint64_t* values, uint8_t* flags) {
  examine(*reader);
  if (reader->ending != 0) return fail(reader->ending, reader->reason);
  FrameHeader header;
  if (!reader->ring.latest({&header, values, flags})) return 0;
  *frame = ring::to_c(header);
  return 1;
}

int rdmascope_wait(rdmascope_reader* reader, int64_t timeout_ns, unsigned how) {
  if (how > RDMASCOPE_SPIN) return fail(EINVAL, "a wait is either RDMASCOPE_SLEEP or RDMASCOPE_SPIN");
  Reader& ring = reader->ring;
  if (ring.next_time()) return 1;
  const Nanos nap = std::clamp(ring.schema().period_ns / 4, kShortestNap, kExaminationPeriod);
  for (const Countdown countdown(timeout_ns);;) {
    const Nanos left = countdown.left();
    if (const int failure = nothing_to_read(*reader, left <= 0)) return failure;
    if (left <= 0) return ring.next_time() ? 1 : 0;
    if (how == RDMASCOPE_SPIN && !reader->stalled) {
      for (int spins = 0; spins < kSpinsBetweenClockReads && !ring.ready(); ++spins) relax_cpu();
    } else if (!sleep_for(std::min(reader->stalled ? kExaminationPeriod : nap, left))) {
      return interrupted();
    }
    if (ring.next_time()) return 1;
  }
}

int rdmascope_follow(rdmascope_reader* reader, int64_t timeout_ns) {
  return ring::shielded([&] {
    for (const Countdown countdown(timeout_ns); !move_to_successor(*reader);) {
      const Nanos left = countdown.left();
      if (left <= 0) return 0;
      if (!sleep_for(std::min(kExaminationPeriod, left))) return interrupted();
    }
    return 1;
  });
}

void rdmascope_get_origins(const rdmascope_reader* reader, uint64_t* origins) {
  reader->ring.origins({origins, reader->ring.schema().counters.size()});
}

int rdmascope_get_writer(rdmascope_reader* reader, rdmascope_writer* writer) {
  const ring::WriterStatus status = reader->ring.status();
  if (reader->ring.damaged()) return fail(EIO, kDamaged);
  *writer = {.state = static_cast<uint32_t>(status.state),
             .pid = status.pid,
             .cpu = status.cpu,
             .published = status.published,
             .missed_deadlines = status.missed_deadlines,
             .capacity = reader->ring.capacity(),
             .age_ns = status.age_ns,
             .clock_ahead_ns = status.clock_ahead_ns,
             .period_ns = status.pace.period_ns,
             .read_cost_ns = status.pace.read_cost_ns};
  return 0;
}
