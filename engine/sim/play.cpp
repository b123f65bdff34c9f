#include "engine/sim/play.h"

#include "engine/sim/job.h"
#include "engine/sim/nic.h"

namespace rdmascope::sim {
namespace {

constexpr std::string_view kDevice = "sim0";
constexpr Nanos kReadCost = 400;
constexpr std::size_t kBlockFrames = 256;

std::string host_name(std::size_t host) { return "node" + std::to_string(host + 1); }

/// One host's poller.
class Sampler {
 public:
  Sampler(const Settings& settings, const Job& job, StreamId id, FrameSink& sink)
      : settings_(settings),
        fabric_(job.fabric()),
        sink_(sink),
        id_(id),
        host_(job.scenario().observed[id]),
        counters_(nic_counters(job.scenario().nic)),
        random_(settings.seed ^ (host_ << 48), Random::Use::sampling),
        deadline_(random_.time_between(0, settings.period_ns)),
        read_at_(deadline_),
        values_(kBlockFrames * counters_.size()),
        flags_(values_.size()) {
    // The host has a past.
    for (std::uint64_t& count : past_) count = random_.below(1'000'000);
    sink_.begin_stream(id_, schema(job.scenario().nic));
  }

  /// Reads at every deadline inside the step that the fabric has just taken, which began at `from`.
  void follow(Nanos from) {
    const Tally& reached = fabric_.tally(host_);
    while (read_at_ < fabric_.now()) {
      read(reached, static_cast<double>(read_at_ - from) / static_cast<double>(fabric_.now() - from));
      deadline_ += settings_.period_ns;
      read_at_ = deadline_ + random_.time_between(0, settings_.jitter_ns);
    }
    before_ = reached;
  }

  void finish() {
    flush();
    sink_.end_stream(id_);
  }

 private:
  [[nodiscard]] Schema schema(Nic nic) const {
    Schema schema{.name = std::string(kDevice) + "/1/sim",
                  .host = host_name(host_),
                  .device = std::string(kDevice),
                  .driver = "mlx5",
                  .port = 1,
                  .source = "sim",
                  .link_layer = link_layer_of(nic),
                  .rate_bps = settings_.rate_bps,
                  .period_ns = settings_.period_ns,
                  .read_cost_ns = kReadCost,
                  .simulated = true};
    for (const NicCounter& made : counters_) schema.counters.push_back(made.counter);
    return schema;
  }

  void read(const Tally& reached, double progress) {
    std::uint64_t* value = &values_[headers_.size() * counters_.size()];
    for (const NicCounter& made : counters_) {
      const Quantity which = made.quantity;
      const auto count = static_cast<std::int64_t>(before_[which] + (reached[which] - before_[which]) * progress);
      *value++ = (past_[which] + count) * made.multiple;
    }
    headers_.push_back({.seq = seq_++, .time_ns = settings_.start_ns + read_at_, .read_ns = kReadCost});
    if (headers_.size() == kBlockFrames) flush();
  }

  void flush() {
    if (headers_.empty()) return;
    sink_.frames(id_, {headers_.size(), counters_.size(), headers_.data(), values_.data(), flags_.data()});
    headers_.clear();
  }

  const Settings& settings_;
  const Fabric& fabric_;
  FrameSink& sink_;
  StreamId id_;
  std::size_t host_;
  std::vector<NicCounter> counters_;
  Random random_;
  Nanos deadline_;
  Nanos read_at_;
  std::uint64_t seq_ = 0;
  std::array<std::uint64_t, kQuantities> past_{};
  Tally before_{};
  std::vector<FrameHeader> headers_;
  std::vector<std::uint64_t> values_;
  std::vector<Flags> flags_;
};

}  // namespace

std::vector<std::string> host_names(const Scenario& scenario) {
  std::vector<std::string> names;
  for (const std::size_t host : scenario.observed) names.push_back(host_name(host));
  return names;
}

std::vector<TrueEpisode> play(const Settings& settings, FrameSink& sink) {
  Job job(settings);
  std::vector<Sampler> samplers;
  for (StreamId id = 0; id < job.scenario().observed.size(); ++id) samplers.emplace_back(settings, job, id, sink);
  while (!job.finished()) {
    const Nanos from = job.fabric().now();
    job.step();
    for (Sampler& sampler : samplers) sampler.follow(from);
  }
  for (Sampler& sampler : samplers) sampler.finish();

  // Only the receive rate tells an incast from congestion further away.
  const bool undecidable = job.scenario().nic == Nic::roce_without_traffic;
  std::vector<TrueEpisode> truth;
  for (const auto& [host, trouble] : job.episodes()) {
    truth.push_back({.host = host_name(host),
                     .device = std::string(kDevice),
                     .start_ns = settings.start_ns + trouble.first,
                     .end_ns = settings.start_ns + trouble.last,
                     .cause = undecidable ? Cause::unknown : trouble.cause});
  }
  return truth;
}

}  // namespace rdmascope::sim
