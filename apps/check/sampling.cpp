#include "apps/check/sampling.h"

#include <algorithm>

#include "engine/base/fd_limit.h"
#include "engine/base/thread.h"
#include "engine/model/catalog.h"
#include "engine/plan/inventory.h"
#include "engine/plan/timed_read.h"
#include "engine/simd/extender.h"

namespace rdmascope::check {
namespace {

/// In a long check, the gauges are read this often. That keeps far within any budget.
constexpr Nanos kLongestBetweenReads = 5 * kSecond;

/// Bytes tell whether a port has ever been up.
const std::vector<std::string> kHealthRoles{
    "rx_bytes",      "tx_bytes",       "wire_rx_bytes",     "rx_error",      "icrc_error", "symbol_error",
    "fec_*",         "corrected_bits", "phy_rx_bytes",      "link_recovery", "link_down",  "pcie_stall_*",
    "*_temperature", "pause_?x",       "pause_?x_duration", "link_pause_?x"};

/// The frames of one stream.
struct Recording {
  Schema schema;
  std::vector<FrameHeader> headers;
  std::vector<std::uint64_t> values;
  std::vector<Flags> flags;

  /// The frames do not say how long the reads took. The analysis passes over a slow one, and here there is no other.
  void add(Nanos time, std::span<const std::uint64_t> totals, std::span<const Flags> marks) {
    FrameHeader& header = headers.emplace_back(FrameHeader{.seq = headers.size(), .time_ns = time, .read_ns = 1});
    for (const Flags mark : marks) header.flags |= mark;
    values.insert(values.end(), totals.begin(), totals.end());
    flags.insert(flags.end(), marks.begin(), marks.end());
  }

  [[nodiscard]] FrameBlock block() const {
    return {headers.size(), schema.counters.size(), headers.data(), values.data(), flags.data()};
  }
};

struct Schedule {
  Nanos length;
  Nanos steps = (length + kLongestBetweenReads - 1) / kLongestBetweenReads;
  Nanos to_unix = unix_now() - monotonic_now();
};

/// Reads the streams of one source of one device.
std::vector<Recording> record(std::vector<plan::OpenedStream>& streams, const Schedule& schedule) {
  std::vector<Recording> recordings;
  std::vector<std::unique_ptr<simd::Extender>> extenders;
  for (const plan::OpenedStream& stream : streams) {
    Schema& schema = recordings.emplace_back(Recording{stream.plan.schema}).schema;
    schema.period_ns = schedule.length / schedule.steps;
    extenders.push_back(std::make_unique<simd::Extender>(schema.counters, schema.rate_bps));
    // Readings that are a refresh period apart differ by what was counted, so there is nothing to wait for.
    for (Counter& counter : schema.counters) {
      if (counter.refresh_ns == 0 || counter.refresh_ns > schema.period_ns) continue;
      counter.refresh_ns = 0;
      counter.fresh = true;
    }
  }
  for (Nanos step = 0; step <= schedule.steps; ++step) {
    if (step != 0) sleep_for(schedule.length / schedule.steps);
    std::vector<plan::TimedRead> reads;
    for (std::size_t i = 0; i < streams.size(); ++i) {
      reads.push_back({streams[i].driver.get(), extenders[i]->raw(), extenders[i]->errors()});
    }
    plan::read_side_by_side(reads);
    for (std::size_t i = 0; i < reads.size(); ++i) {
      const plan::TimedRead& read = reads[i];
      simd::Extender& extender = *extenders[i];
      if (read.result.reset) extender.note_reset();
      read.failed() ? extender.extend_failed(read.start, read.end) : extender.extend_partial(read.start, read.end);
      recordings[i].add(read.end + schedule.to_unix, extender.totals(), extender.flags());
    }
  }
  return recordings;
}

/// Stands for a port of which no signal can be read, so that its state and settings are judged all the same.
Recording stand_in(const plan::ProbeResult& probed, const Port& port) {
  Offer offer{.port = port.number, .counters = {catalog::describe("ib_pma", "link_downed")}};
  for (const auto& [source, survey] : probed.surveys) {
    for (const SettingsOffer& settings : survey.settings) {
      if (settings.port == port.number) offer.metadata.insert(settings.values.begin(), settings.values.end());
    }
  }
  Recording recording{plan::schema_of(probed.device, "state", offer)};
  recording.add(unix_now(), std::array<std::uint64_t, 1>{}, std::array{kMissing});
  return recording;
}

/// On a busy host a thread is slow for want of a CPU, which is no fault of the device.
template <class Result>
bool ends_by(const AsyncCall<Result>& call, Nanos deadline) {
  while (!call.wait_until(deadline + call.time_runnable())) {
    if (monotonic_now() > deadline + call.time_runnable()) return false;
  }
  return true;
}

/// One device, from its probe to its frames.
class DeviceSampling {
 public:
  DeviceSampling(plan::ProbeResult probed, std::shared_ptr<Discovery> discovery, const Schedule& schedule)
      : probed_(std::move(probed)), deadline_(monotonic_now() + schedule.length + plan::kSilenceTimeout) {
    std::map<std::string, std::vector<plan::OpenedStream>> by_source;
    for (const plan::StreamPlan& plan : probed_.plans) {
      plan::OpenedStream* opened = probed_.find_opened(plan);
      if (opened != nullptr && opened->driver) by_source[plan.schema.source].push_back(std::move(*opened));
    }
    for (auto& [source, streams] : by_source) {
      const auto shared = std::make_shared<std::vector<plan::OpenedStream>>(std::move(streams));
      calls_.try_emplace(source, "check", [shared, schedule] { return record(*shared, schedule); });
    }
    last_look_.emplace("check", [discovery = std::move(discovery), presence = Presence(probed_.device), schedule] {
      sleep_for(schedule.length);
      return discovery->describe(presence);
    });
  }

  void finish(std::vector<std::string>& failures) {
    const std::string& name = probed_.device.name;
    for (const auto& [source, survey] : probed_.surveys) {
      const bool silent = std::ranges::count(survey.refusals, plan::silence_message(), &Refusal::reason) != 0;
      const auto call = calls_.find(source);
      if (silent || (call != calls_.end() && !ends_by(call->second, deadline_))) {
        failures.push_back(name + ": " + source + ": " + plan::silence_message());
      } else if (call != calls_.end()) {
        std::ranges::move(call->second.take(), std::back_inserter(recordings_));
      }
    }
    for (const Port& port : probed_.device.ports) {
      const auto speaks = [&](const Recording& one) { return one.schema.port == port.number && !one.schema.lid; };
      if (!port.is_unused() && std::ranges::none_of(recordings_, speaks))
        recordings_.push_back(stand_in(probed_, port));
    }
    try {
      if (!ends_by(*last_look_, deadline_)) throw Error(name + ": " + plan::silence_message());
      afterwards_ = last_look_->take();
    } catch (const Error& error) {
      failures.emplace_back(error.what());
    }
  }

  [[nodiscard]] std::span<const Recording> recordings() const { return recordings_; }

  /// If a port's link has changed meanwhile, a frame without values that says how it is now.
  [[nodiscard]] std::vector<Recording> changes() const {
    std::vector<Recording> changed;
    for (const Port& port : afterwards_.ports) {
      const Port* before = probed_.device.find_port(port.number);
      if (before == nullptr || *before == port) continue;
      for (const Recording& recording : recordings_) {
        if (recording.schema.port != port.number || recording.schema.lid) continue;
        Recording& now = changed.emplace_back(Recording{recording.schema});
        for (const auto& [key, value] : port.metadata) now.schema.metadata[key] = value;
        now.schema.rate_bps = port.rate_bps;
        const std::size_t counters = now.schema.counters.size();
        now.add(unix_now(), std::vector<std::uint64_t>(counters), std::vector(counters, kMissing));
      }
    }
    return changed;
  }

 private:
  plan::ProbeResult probed_;
  Nanos deadline_;
  std::map<std::string, AsyncCall<std::vector<Recording>>> calls_;  ///< By source.
  std::optional<AsyncCall<Device>> last_look_;
  std::vector<Recording> recordings_;
  Device afterwards_;
};

/// All streams begin before the first frame, since they are joined by port and link.
void play(std::span<const Recording> recordings, analysis::Analyzer& analyzer, StreamId& next_id) {
  const StreamId first = next_id;
  for (const Recording& recording : recordings) analyzer.begin_stream(next_id++, recording.schema);
  for (StreamId id = first; id < next_id; ++id) analyzer.frames(id, recordings[id - first].block());
  for (StreamId id = first; id < next_id; ++id) analyzer.end_stream(id);
}

}  // namespace

std::vector<std::string> sample(const Backends& backends, plan::Request request, Nanos length,
                                analysis::Analyzer& analyzer) {
  raise_descriptor_limit();
  const Selection typed = request.selection;
  if (typed.counters.empty()) request.selection.counters = kHealthRoles;
  const std::vector<plan::Found> found = plan::scan_devices(backends);
  std::vector<plan::ProbeResult> inventory = plan::take_inventory(backends, request, plan::ProbeDepth::streams);
  if (inventory.empty()) throw Error(plan::no_device_message(!request.selection.excluded.empty()));
  plan::check_counters(typed, inventory);

  const Schedule schedule{length};
  std::vector<std::string> failures;
  std::vector<DeviceSampling> devices;
  for (plan::ProbeResult& probed : inventory) {
    const auto own = std::ranges::find(found, probed.device.name, [](const auto& one) { return one.presence.name; });
    if (own == found.end()) probed.failure = "it appeared during the check";
    if (probed.failure.empty()) {
      devices.emplace_back(std::move(probed), own->discovery, schedule);
    } else {
      failures.push_back(probed.device.name + ": " + probed.failure);
    }
  }
  std::vector<Recording> recordings;
  std::vector<Recording> changes;
  for (DeviceSampling& device : devices) {
    device.finish(failures);
    std::ranges::copy(device.recordings(), std::back_inserter(recordings));
    std::ranges::move(device.changes(), std::back_inserter(changes));
  }
  StreamId next_id = 0;
  play(recordings, analyzer, next_id);
  play(changes, analyzer, next_id);
  return failures;
}

}  // namespace rdmascope::check
