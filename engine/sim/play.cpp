#include "engine/sim/play.h"

#include "engine/sim/job.h"
#include "engine/sim/stream.h"

namespace rdmascope::sim {
namespace {

constexpr std::string_view kDevice = "sim0";

std::string host_name(std::size_t host) { return "node" + std::to_string(host + 1); }

/// One host's poller.
class Sampler {
 public:
  Sampler(const Settings& settings, const Job& job, StreamId id, FrameSink& sink)
      : settings_(settings),
        fabric_(job.fabric()),
        host_(job.scenario().observed[id]),
        random_(settings.seed ^ (host_ << 48), Random::Use::sampling),
        deadline_(random_.time_between(0, settings.period_ns)),
        read_at_(deadline_),
        stream_(settings, {host_name(host_), std::string(kDevice), id}, job.scenario().nic, random_, sink) {}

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

  void finish() { stream_.finish(); }

 private:
  void read(const Tally& reached, double progress) {
    Tally tally{};
    for (std::size_t i = 0; i < tally.size(); ++i) tally[i] = before_[i] + (reached[i] - before_[i]) * progress;
    stream_.read(settings_.start_ns + read_at_, tally);
  }

  const Settings& settings_;
  const Fabric& fabric_;
  std::size_t host_;
  Random random_;
  Nanos deadline_;
  Nanos read_at_;
  Tally before_{};
  Stream stream_;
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
