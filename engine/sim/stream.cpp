#include "engine/sim/stream.h"

namespace rdmascope::sim {
namespace {

constexpr Nanos kReadCost = 400;
constexpr std::size_t kBlockFrames = 256;

}  // namespace

Stream::Stream(const Settings& settings, const Name& name, Nic nic, Random& random, FrameSink& sink)
    : sink_(sink),
      id_(name.id),
      counters_(nic_counters(nic)),
      values_(kBlockFrames * counters_.size()),
      flags_(values_.size()) {
  // A link that has never damaged a packet is the usual case.
  for (std::size_t i = 0; i < kDamagedPackets; ++i) past_[i] = random.below(1'000'000);
  Schema schema{.name = name.device + "/1/sim",
                .host = name.host,
                .device = name.device,
                .driver = "mlx5",
                .port = 1,
                .source = "sim",
                .link_layer = link_layer_of(nic),
                .rate_bps = settings.rate_bps,
                .period_ns = settings.period_ns,
                .read_cost_ns = kReadCost,
                .simulated = true};
  for (const NicCounter& made : counters_) schema.counters.push_back(made.counter);
  sink_.begin_stream(id_, schema);
}

void Stream::read(Nanos unix_ns, const Tally& tally) {
  std::uint64_t* value = &values_[headers_.size() * counters_.size()];
  for (const NicCounter& made : counters_)
    *value++ = (past_[made.quantity] + static_cast<std::int64_t>(tally[made.quantity])) * made.multiple;
  headers_.push_back({.seq = seq_++, .time_ns = unix_ns, .read_ns = kReadCost});
  if (headers_.size() == kBlockFrames) flush();
}

void Stream::flush() {
  if (headers_.empty()) return;
  sink_.frames(id_, {headers_.size(), counters_.size(), headers_.data(), values_.data(), flags_.data()});
  headers_.clear();
}

void Stream::finish() {
  flush();
  sink_.end_stream(id_);
}

}  // namespace rdmascope::sim
