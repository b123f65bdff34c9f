#include "engine/poll/owner_rings.h"

#include <algorithm>
#include <utility>

#include "engine/base/error.h"

namespace rdmascope::poll {
namespace {

constexpr std::uint64_t kOwnerRingBytes = 12 << 10;  // Some fifteen seconds.
constexpr Nanos kClockTolerance = kMillisecond;

}  // namespace

bool PacketRing::open(const std::string& path) {
  const std::vector<Counter> before = reader_ ? reader_->schema().counters : std::vector<Counter>();
  try {
    reader_.emplace(path);
  } catch (const Error&) {
    return false;  // Its stream is being replaced.
  }
  const std::vector<Counter>& counters = reader_->schema().counters;
  if (counters != before) last_.reset();
  tx_ = rx_ = {};
  for (RoleSum& sum : role_sums(counters)) {
    if (sum.role == "tx_packets" || sum.role == "rx_packets") (sum.role == "tx_packets" ? tx_ : rx_) = std::move(sum);
  }
  values_.resize(counters.size());
  flags_.resize(counters.size());
  if (tx_.counters.empty() || rx_.counters.empty()) reader_.reset();
  return reader_.has_value();
}

void PacketRing::sample(const std::string& path, owners::Tally& tally) {
  const bool current = reader_ && reader_->path() == path && reader_->fate() == ring::Reader::Fate::current;
  if (!current && (path.empty() || !open(path))) return;
  // Every frame is looked at, since one alone says that a counter was reset.
  std::optional<FrameHeader> newest;
  if (!current) reader_->seek_latest();
  for (FrameHeader header; reader_->next({&header, values_.data(), flags_.data()});) {
    const RoleValue tx = role_value(tx_, values_.data(), flags_.data());
    const RoleValue rx = role_value(rx_, values_.data(), flags_.data());
    const Flags flags = header.flags != 0 ? tx.flags | rx.flags : 0;
    if ((flags & kMissing) != 0 || header.time_ns <= sample_.covers_ns) continue;
    if (flags != 0 || !last_ || tx.total < last_->first || rx.total < last_->second) {
      tally.break_samples();
    } else {
      sample_.tx += static_cast<std::uint64_t>(tx.total - last_->first);
      sample_.rx += static_cast<std::uint64_t>(rx.total - last_->second);
    }
    last_ = {tx.total, rx.total};
    newest = (flags & kSaturated) == 0 ? std::optional(header) : std::nullopt;
  }
  if (!newest) return;
  const Nanos refresh = reader_->schema().counters[tx_.counters.front()].refresh_ns;
  sample_.covers_ns = std::max(sample_.covers_ns, newest->time_ns - refresh - kClockTolerance);
  sample_.taken_ns = std::max(sample_.taken_ns, newest->time_ns + newest->read_ns + kClockTolerance);
  tally.add(sample_);
}

void OwnerRings::write(Ring& ring, const owners::Row& row, Nanos time_ns) try {
  if (!ring.writer || !ring.writer->intact()) {
    const ring::Writer::Options options{.bytes = kOwnerRingBytes,
                                        .first_seq = ring.writer ? ring.writer->next_seq() : 0};
    ring.writer = std::make_unique<ring::Writer>(directory_, ring.schema, options);
  }
  Flags any = 0;
  for (const Flags flags : row.flags) any |= flags;
  ring.writer->publish({.time_ns = time_ns,
                        .monotonic_ns = monotonic_now(),
                        .any_flags = any,
                        .values = row.values.data(),
                        .flags = row.flags.data()});
} catch (const Error& error) {
  failure_ = error.what();
}

void OwnerRings::publish(const owners::Row& port, const std::map<Process, owners::Tally::Account>& accounts,
                         Nanos time_ns) {
  std::map<std::uint64_t, Ring> ended = std::exchange(processes_, {});
  for (const auto& [identity, account] : accounts) {
    if (auto known = ended.extract(account.id)) {
      processes_.insert(std::move(known));
    } else {
      std::size_t slot = 1;
      while (!slots_.insert(slot).second) ++slot;
      processes_[account.id] = {slot, owners::process_schema(port_, time_ns, account.process, slot)};
    }
    write(processes_.at(account.id), account.row, time_ns);
  }
  for (const auto& [id, ring] : ended) {
    if (ring.writer) ring.writer->remove();
    slots_.erase(ring.slot);
  }
  if (own_.schema.name.empty()) own_.schema = owners::port_schema(port_, time_ns);
  write(own_, port, time_ns);
  if (!failure_.empty()) throw Error(std::exchange(failure_, ""));
}

void OwnerRings::remove() {
  if (own_.writer) own_.writer->remove();
  for (const auto& [id, ring] : processes_) {
    if (ring.writer) ring.writer->remove();
  }
}

}  // namespace rdmascope::poll
