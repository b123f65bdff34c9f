#include "engine/sim/training.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <limits>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/json/json.h"
#include "engine/sim/nic.h"
#include "engine/sim/random.h"
#include "engine/sim/stream.h"

namespace rdmascope::sim {
namespace {

constexpr std::uint64_t kMostHosts = 65'536;
constexpr std::uint64_t kMostRails = 64;
constexpr Nanos kMostSteps = 200'000;

constexpr double kRounds = 8;
/// Of a healthy step. The rest is communication.
constexpr double kComputeShare = 0.6;
/// One host in one step of this many stalls, as for a garbage collection.
constexpr std::uint64_t kStepsBetweenStalls = 8;
/// ACKs add this share of what a port receives to what it sends.
constexpr double kAckShare = 0.005;
constexpr double kDamagedShare = 1.0 / 2000;

/// The numbers that belong to one thing, such as one host in one step, in whatever order things are asked for.
enum class Subject : std::uint8_t { fault, host, port, step, host_in_step, clock, poller };

Random random_for(const TrainingSettings& settings, Subject subject, std::uint64_t first = 0,
                  std::uint64_t second = 0) {
  const std::uint64_t run = Random(settings.run.seed, Random::Use::workload).next();
  return {run ^ (static_cast<std::uint64_t>(subject) << 56 | first << 28 | second), Random::Use::workload};
}

}  // namespace

void TrainingSettings::check() const {
  run.check();
  if (hosts < 2 || hosts > kMostHosts) throw UsageError("the hosts must number from 2 to 65536");
  if (rails < 1 || rails > kMostRails) throw UsageError("the rails must number from 1 to 64");
  if (step_ns < kMillisecond || step_ns > 60 * kSecond) throw UsageError("the step must be from 1ms to 60s");
  if (run.duration_ns / step_ns > kMostSteps) throw UsageError("the duration must be at most 200000 steps");
  if (clock_error_ns < 0 || clock_error_ns > kSecond) throw UsageError("the clock error must be at most 1s");
}

Training::Training(TrainingSettings settings) : settings_(std::move(settings)) {
  settings_.check();
  Random random = random_for(settings_, Subject::fault);
  host_ = random.below(settings_.hosts);
  rail_ = random.below(settings_.rails);
  severity_ = random.fraction();
  const double line = static_cast<double>(settings_.run.rate_bps) / 8e9 / kPacketBytes;
  round_packets_ = 0.92 * line * (1 - kComputeShare) * static_cast<double>(settings_.step_ns) / kRounds;

  round_ns_.resize(settings_.rails);
  std::vector<Nanos> first_round_ns;
  for (std::size_t host = 0; host < settings_.hosts; ++host) {
    for (std::size_t rail = 0; rail < settings_.rails; ++rail) {
      first_round_ns.push_back(std::llround(std::ceil(round_packets_ / pace(host, rail))));
      round_ns_[rail] = std::max(round_ns_[rail], static_cast<double>(first_round_ns.back()));
    }
  }
  for (Nanos now = 0; now < settings_.run.duration_ns + settings_.run.period_ns; now = steps_.back().end_ns) {
    Step& step =
        steps_.emplace_back(Step{now, std::numeric_limits<Nanos>::max(), now, std::vector<Nanos>(settings_.rails)});
    for (std::size_t host = 0; host < settings_.hosts; ++host) {
      const Nanos ready = ready_ns(steps_.size() - 1, host);
      step.start_ns = std::min(step.start_ns, ready);
      for (std::size_t rail = 0; rail < settings_.rails; ++rail) {
        Nanos& second = step.second_round_ns[rail];
        second = std::max(second, ready + first_round_ns[host * settings_.rails + rail]);
        step.end_ns = std::max<Nanos>(step.end_ns, second + std::llround((kRounds - 1) * round_ns_[rail]));
      }
    }
  }
}

Nanos Training::ready_ns(std::size_t step, std::size_t host) const {
  double share = 1 + random_for(settings_, Subject::host, host).between(-0.01, 0.01) +
                 random_for(settings_, Subject::host_in_step, step, host).between(-0.02, 0.02);
  if (Random stall = random_for(settings_, Subject::step, step);
      stall.below(kStepsBetweenStalls) == 0 && stall.below(settings_.hosts) == host) {
    share += stall.between(0.05, 0.25);
  }
  if (settings_.fault == Fault::late_host && host == host_) share += 0.15 + 0.25 * severity_;
  return steps_[step].compute_ns + std::llround(share * kComputeShare * static_cast<double>(settings_.step_ns));
}

double Training::pace(std::size_t host, std::size_t rail) const {
  const Fault fault = settings_.fault;
  // What is damaged on the way to a port, its sender has to send again.
  const bool slowed = (fault == Fault::slow_sender && host == host_) ||
                      (fault == Fault::slow_rail && host == host_ && rail == rail_) ||
                      (fault == Fault::dirty_link && host == sender_to(host_) && rail == rail_);
  const double share =
      slowed ? 0.7 - 0.25 * severity_ : random_for(settings_, Subject::port, host, rail).between(0.92, 0.97);
  return share * static_cast<double>(settings_.run.rate_bps) / 8e9 / kPacketBytes;
}

/// The data that one port has sent. Times must not go back.
class Training::Sender {
 public:
  Sender(const Training& job, std::size_t host, std::size_t rail)
      : job_(job), host_(host), rail_(rail), pace_(job.pace(host, rail)), ready_ns_(job.ready_ns(0, host)) {}

  [[nodiscard]] double packets_at(Nanos time) {
    while (time >= job_.steps_[step_].end_ns && step_ + 1 < job_.steps_.size())
      ready_ns_ = job_.ready_ns(++step_, host_);
    const double round = job_.round_packets_;
    const double first = std::clamp(static_cast<double>(time - ready_ns_) * pace_, 0.0, round);
    const auto since = static_cast<double>(std::max<Nanos>(0, time - job_.steps_[step_].second_round_ns[rail_]));
    const double whole = std::floor(since / job_.round_ns_[rail_]);
    const double rest = whole * round + std::min(round, (since - whole * job_.round_ns_[rail_]) * pace_);
    return static_cast<double>(step_) * kRounds * round + first + std::min(rest, (kRounds - 1) * round);
  }

 private:
  const Training& job_;
  std::size_t host_;
  std::size_t rail_;
  double pace_;
  std::size_t step_ = 0;
  Nanos ready_ns_;
};

/// What one port has counted.
class Training::Port {
 public:
  Port(const Training& job, std::size_t host, std::size_t rail)
      : own_(job, host, rail),
        peer_(job, job.sender_to(host), rail),
        damaged_in_(job.is_dirty(host, rail) ? kDamagedShare : 0),
        damaged_out_(host == job.sender_to(job.host_) && job.is_dirty(job.host_, rail) ? kDamagedShare : 0) {}

  [[nodiscard]] Tally at(Nanos time) {
    const double sent = own_.packets_at(time);
    const double received = peer_.packets_at(time);
    Tally tally{};
    tally[kTxPackets] = sent + kAckShare * received;
    tally[kRxPackets] = received + kAckShare * sent;
    tally[kDamagedPackets] = tally[kOutOfSequence] = damaged_in_ * received;
    tally[kSequenceNaks] = damaged_out_ * sent;
    return tally;
  }

 private:
  Sender own_;
  Sender peer_;
  double damaged_in_;
  double damaged_out_;
};

void Training::play(std::size_t host, FrameSink& sink, StreamId first) const {
  const Settings& run = settings_.run;
  const Nanos error = settings_.clock_error_ns;
  const Nanos clock = run.start_ns + random_for(settings_, Subject::clock, host).time_between(-error, error);
  Random random = random_for(settings_, Subject::poller, host);
  std::vector<Port> ports;
  std::deque<Stream> streams;
  for (std::size_t rail = 0; rail < settings_.rails; ++rail) {
    ports.emplace_back(*this, host, rail);
    streams.emplace_back(run, Stream::Name{host_name(host), device_name(rail), static_cast<StreamId>(first + rail)},
                         Nic::roce_with_crc, random, sink);
  }
  for (Nanos deadline = random.time_between(0, run.period_ns); deadline < run.duration_ns; deadline += run.period_ns) {
    const Nanos time = deadline + random.time_between(0, run.jitter_ns);
    for (std::size_t rail = 0; rail < ports.size(); ++rail) streams[rail].read(clock + time, ports[rail].at(time));
  }
  for (Stream& stream : streams) stream.finish();
}

std::string Training::host_name(std::size_t host) const {
  return fmt::format("node{:0{}}", host + 1, std::to_string(settings_.hosts).size());
}

std::optional<std::size_t> Training::faulty_host() const {
  return settings_.fault == Fault::none ? std::nullopt : std::optional(host_);
}

std::optional<std::size_t> Training::faulty_rail() const {
  const bool of_port = settings_.fault == Fault::slow_rail || settings_.fault == Fault::dirty_link;
  return of_port ? std::optional(rail_) : std::nullopt;
}

std::string Training::truth_json() const {
  const Settings& run = settings_.run;
  const auto unfinished = std::ranges::find_if(steps_, [&](const Step& one) { return one.end_ns > run.duration_ns; });
  const auto step = [&](const Step& one) -> json::Json {
    return {{"start_ns", run.start_ns + one.start_ns}, {"end_ns", run.start_ns + one.end_ns}};
  };
  return json::Document()
      .add({{"simulated", true},
            {"scenario", kTrainingScenario},
            {"seed", run.seed},
            {"line_rate_bps", run.rate_bps},
            {"period_ns", run.period_ns},
            {"jitter_ns", run.jitter_ns},
            {"start_ns", run.start_ns},
            {"end_ns", run.start_ns + run.duration_ns},
            {"hosts", settings_.hosts},
            {"rails", settings_.rails},
            {"clock_error_ns", settings_.clock_error_ns},
            {"fault", kFaultNames.at(static_cast<std::size_t>(settings_.fault))},
            {"host", faulty_host() ? json::Json(host_name(host_)) : json::Json()},
            {"device", faulty_rail() ? json::Json(device_name(rail_)) : json::Json()}})
      .add("steps", std::span(steps_.begin(), unfinished), step)
      .finish();
}

}  // namespace rdmascope::sim
