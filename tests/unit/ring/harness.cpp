#include "tests/unit/ring/harness.h"

#include <fcntl.h>
#include <ftw.h>

#include <cstdio>

#include "engine/base/error.h"
#include "engine/ring/sizing.h"

namespace rdmascope::ring {

Schema test_schema(const std::string& name, std::size_t counters) {
  Schema schema{.name = name, .host = "host", .device = name.substr(0, name.find('/')), .port = 1, .source = "test"};
  schema.period_ns = kMillisecond;
  for (std::size_t i = 0; i < counters; ++i) {
    Counter& counter = schema.counters.emplace_back(Counter{.name = "c" + std::to_string(i)});
    if (i < 2) counter = {.name = counter.name, .role = "rx_bytes", .unit = Unit::bytes, .scale = {4, 1}, .bits = 32};
  }
  return schema;
}

bool is_whole(std::uint64_t seq, Nanos time, const std::vector<std::uint64_t>& values,
              const std::vector<Flags>& flags) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (values[i] != value_in(seq, i) || flags[i] != flag_in(seq, i)) return false;
  }
  return time == time_of(seq);
}

TestWriter::TestWriter(const Directory& directory, const Schema& schema, std::uint64_t capacity,
                       std::uint64_t first_seq)
    : Writer(directory, schema, {.bytes = (capacity + 1) * lay_out(schema, 0).slot_bytes, .first_seq = first_seq}),
      values_(schema.counters.size()),
      flags_(layout::round_up(schema.counters.size(), 8)) {}

void TestWriter::write(std::uint64_t frames) {
  for (; frames > 0; --frames) {
    const std::uint64_t seq = next_seq();
    Flags any = 0;
    for (std::size_t i = 0; i < values_.size(); ++i) {
      values_[i] = value_in(seq, i);
      flags_[i] = flag_in(seq, i);
      any |= flags_[i];
    }
    PmaView pma{.known = 0x20001};
    pma.values.front() = pma.values.back() = static_cast<std::uint32_t>(seq);
    publish({time_of(seq), monotonic_now(), 700, seq % 4 == 1 ? 2U : 0U, any, values_.data(), flags_.data(), &pma});
  }
}

bool eventually(const std::function<bool()>& condition) {
  for (const Nanos deadline = monotonic_now() + 60 * kSecond; !condition(); sleep_for(kMillisecond)) {
    if (monotonic_now() > deadline) return false;
  }
  return true;
}

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const std::exception& error) {
    return error.what();
  }
  return "no error";
}

void write_file(const std::string& path, const std::string& bytes, off_t offset) {
  const Fd file(::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  ASSERT_EQ(::pwrite(file.get(), bytes.data(), bytes.size(), offset), static_cast<ssize_t>(bytes.size())) << path;
}

RingTest::RingTest() : scratch_("/dev/shm/rdmascope-test-XXXXXX") {
  if (::mkdtemp(scratch_.data()) == nullptr) throw Error("cannot create " + scratch_);
  rings_ = scratch_ + "/rings";
}

RingTest::~RingTest() {
  const auto erase = [](const char* path, const struct stat*, int, FTW*) { return std::remove(path); };
  ::nftw(scratch_.c_str(), erase, 8, FTW_DEPTH | FTW_PHYS);
}

void RingTest::flood(std::uint64_t capacity) const {
  const Directory directory(rings_);
  TestWriter writer(directory, test_schema(), capacity);
  for (;;) writer.write();
}

}  // namespace rdmascope::ring
