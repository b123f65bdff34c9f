#include "apps/serve/own_metrics.h"

#include "apps/serve/link_metrics.h"
#include "engine/model/catalog.h"

namespace rdmascope::serve {
namespace {

using analysis::Direction;
using enum MetricType;

constexpr Metric kBuild{"rdmascope_build_info", gauge, "The version of rdmascope serve; always 1."};
constexpr Metric kEngineUp{"rdmascope_engine_up", gauge, "Whether an engine holds the directory of rings."};

constexpr Metric kStreamInfo{"rdmascope_stream_info", gauge, "A stream's source and its writer's state; always 1."};
constexpr Metric kStreamUp{"rdmascope_stream_up", gauge, "Whether samples arrive. If not, its values are left out."};
constexpr Metric kAge{"rdmascope_stream_age_seconds", gauge, "Time since the latest sample."};
constexpr Metric kPeriod{"rdmascope_stream_period_seconds", gauge, "How often the source is read."};
constexpr Metric kFrames{"rdmascope_stream_frames_total", counter, "Samples that this exporter has read."};
constexpr Metric kLost{"rdmascope_stream_lost_frames_total", counter, "Samples overwritten before it could read them."};
constexpr Metric kMissed{"rdmascope_stream_missed_deadlines_total", counter, "Reads that the poller had to skip."};
constexpr Metric kRead{"rdmascope_stream_read_seconds_total", counter, "Time that the reads of those samples took."};
constexpr Metric kFlagged{"rdmascope_stream_flagged_frames_total", counter, "Samples in which some value had a flag."};

constexpr Metric kTotal{"rdmascope_hardware_total", counter, "A counter since its last reset, in the hardware's unit."};
constexpr Metric kValue{"rdmascope_hardware_value", gauge, "A gauge's reading, in the hardware's unit."};
constexpr Metric kPart{"rdmascope_hardware_part_total", counter, "A counter of a part of a port, such as a QP set."};
constexpr Metric kStuck{"rdmascope_hardware_saturated", gauge, "Whether a counter is stuck at its maximum."};
constexpr Metric kUnread{"rdmascope_hardware_missing", gauge, "1 while a counter cannot be read; otherwise absent."};
constexpr Metric kResets{"rdmascope_hardware_resets_total", counter, "Resets of a counter; absent before the first."};

constexpr Metric kPortInfo{"rdmascope_port_info", gauge, "What kind of port it is, and if it is simulated; always 1."};
constexpr Metric kLineRate{"rdmascope_line_rate_bytes_per_second", gauge, "The link's rate."};
constexpr Metric kUtilisation{"rdmascope_utilisation_ratio", histogram, "Seconds spent at each share of line rate."};
constexpr Metric kBursts{"rdmascope_burst_seconds", histogram, "Lengths of bursts at half the line rate or more."};
constexpr Metric kPeakBytes{"rdmascope_peak_bytes_per_second", gauge, "The highest throughput within the peak window."};
constexpr Metric kPeakEvents{"rdmascope_peak_events_per_second", gauge, "A signal's highest rate within that window."};
constexpr Metric kPeakPaused{"rdmascope_peak_paused_ratio", gauge, "The most of a sample spent paused in that window."};
constexpr Metric kResolution{"rdmascope_resolution_seconds", gauge, "The length of the samples that peaks come from."};

constexpr Metric kEpisodes{"rdmascope_episodes_total", counter, "Congestion episodes that have ended."};
constexpr Metric kEpisodeTime{"rdmascope_episode_seconds_total", counter, "Time spent in those episodes."};
constexpr Metric kTimeLost{"rdmascope_time_lost_seconds_total", counter,
                           "The delay that those episodes cost the traffic."};
constexpr Metric kOngoing{"rdmascope_ongoing_episode_seconds", gauge, "How long an episode under way has lasted."};
constexpr Metric kCondition{"rdmascope_condition", gauge, "1 while a condition held in the last minute; else absent."};
constexpr Metric kWholeLink{"rdmascope_whole_link_info", gauge,
                            "A role that another port counts for this one; always 1."};

std::string seconds(Nanos length) { return scaled_decimal(std::max<Nanos>(length, 0), {.divisor = kSecond}); }
std::string_view one_if(bool condition) { return condition ? "1" : "0"; }
std::string_view true_if(bool condition) { return condition ? "true" : "false"; }

/// Another node's port is "LID:PORT", so that no query takes it for a local one.
Labels port_labels(const Schema& schema) {
  return {{"device", schema.device}, {"port", schema.port_name().substr(schema.device.size() + 1)}};
}

void add_health(Exposition& page, const StreamSnapshot& stream) {
  const Schema& schema = *stream.schema;
  const Labels labels = port_labels(schema).with("stream", schema.name);
  page.add(kStreamInfo, labels.with("source", schema.source).with("state", to_string(stream.status.state)), "1");
  page.add(kStreamUp, labels, one_if(stream.up()));
  page.add(kAge, labels, seconds(stream.status.age_ns));
  page.add(kPeriod, labels, seconds(stream.status.pace.period_ns));
  page.add(kFrames, labels, stream.frames);
  page.add(kLost, labels, stream.lost);
  page.add(kMissed, labels, stream.status.missed_deadlines);
  page.add(kRead, labels, seconds(stream.read_ns));
  for (std::size_t i = 0; i < kFlagNames.size(); ++i) {
    page.add(kFlagged, labels.with("flag", kFlagNames[i].name), stream.flagged_frames[i]);
  }
}

void add_counters(Exposition& page, const StreamSnapshot& stream) {
  const Schema& schema = *stream.schema;
  if (!stream.up() || stream.values.empty()) return;
  const bool whole = schema.scope != Scope::member && schema.scope != Scope::qp_set;
  Labels common = port_labels(schema).with("source", schema.source);
  if (!whole) common = common.with("part", schema.label);

  for (std::size_t i = 0; i < schema.counters.size(); ++i) {
    const Behaviour behaviour = schema.counters[i].behaviour;
    const Labels labels = common.with("counter", schema.counters[i].name);
    if ((stream.flags[i] & kMissing) != 0) {
      page.add(kUnread, labels, "1");
    } else if (behaviour == Behaviour::gauge) {
      page.add(kValue, labels, stream.values[i]);
    } else if (const auto reading = stream.reading(i)) {
      page.add(whole ? kTotal : kPart, labels, *reading);
      if (behaviour != Behaviour::wraps) page.add(kStuck, labels, one_if((stream.flags[i] & kSaturated) != 0));
    }
    if (const auto found = stream.resets.find(i); found != stream.resets.end())
      page.add(kResets, labels, found->second);
  }
}

void add_role_totals(Exposition& page, const Labels& port, const std::map<std::string, Wide>& totals) {
  for (const auto& [name, total] : totals) {
    // A metric's name comes from our own table, never from a ring.
    const catalog::Role* role = catalog::find_role(name);
    if (role == nullptr) continue;
    const std::string metric = "rdmascope_" + name + (role->unit == Unit::seconds ? "_seconds_total" : "_total");
    page.add({metric, counter, role->help}, port, scaled_decimal(total, kRoleScale));
  }
}

void add_activity(Exposition& page, const Labels& port, const ActivitySnapshot& activity) {
  for (const Direction way : {Direction::rx, Direction::tx}) {
    const Labels labels = port.with("direction", to_string(way));
    if (const auto peak = activity.peaks[bytes_of(way)]) page.add(kPeakBytes, labels, *peak);
    const auto& shape = activity.traffic[static_cast<std::size_t>(way)];
    if (!shape) continue;
    page.add_histogram(kUtilisation, labels, kUtilisationBounds, shape->utilisation.weights, shape->utilisation.sum);
    page.add_histogram(kBursts, labels, kBurstBounds, shape->bursts.weights, shape->bursts.sum);
  }
  for (const analysis::SignalDef& def : analysis::kSignals) {
    const auto peak = activity.peaks[def.signal];
    if (!peak) continue;
    const Labels labels = port.with("signal", to_string(def.signal));
    if (def.unit != Unit::bytes) page.add(def.unit == Unit::seconds ? kPeakPaused : kPeakEvents, labels, *peak);
    page.add(kResolution, labels, seconds(activity.resolutions[def.signal]));
  }
  // Every cause from 0 on: increase() cannot see the episode that creates a series.
  for (std::size_t i = 0; i < activity.causes.size(); ++i) {
    const CauseTally& tally = activity.causes[i];
    const Labels labels = port.with("cause", analysis::kCauseNames[i]);
    page.add(kEpisodes, labels, tally.episodes);
    page.add(kEpisodeTime, labels, seconds(tally.length_ns));
    page.add(kTimeLost, labels, seconds(tally.time_lost_ns));
    if (tally.ongoing_ns > 0) page.add(kOngoing, labels, seconds(tally.ongoing_ns));
  }
  for (const analysis::Finding& condition : activity.conditions) {
    page.add(kCondition, port.with("kind", to_string(condition.kind)).with("severity", to_string(condition.severity)),
             "1");
  }
}

void add_port(Exposition& page, const PortSnapshot& port) {
  const Schema& schema = *port.schema;
  const Labels labels = port_labels(schema);
  page.add(kPortInfo,
           labels.with("driver", schema.driver)
               .with("link_layer", to_string(schema.link_layer))
               .with("remote", true_if(schema.scope == Scope::remote))
               .with("simulated", true_if(schema.simulated)),
           "1");
  if (schema.rate_bps != 0) page.add(kLineRate, labels, schema.rate_bps / 8);
  add_role_totals(page, labels, port.role_totals);
  for (const auto& [role, owner] : port.owners) {
    if (catalog::find_role(role) != nullptr) page.add(kWholeLink, labels.with("role", role).with("owner", owner), "1");
  }
  add_activity(page, labels, port.activity);
  add_link_metrics(page, labels, port.info);
}

}  // namespace

void add_own_metrics(Exposition& page, const Snapshot& snapshot) {
  page.add(kBuild, {{"version", RDMASCOPE_VERSION}}, "1");
  page.add(kEngineUp, {}, one_if(snapshot.engine_running));
  for (const StreamSnapshot& stream : snapshot.streams) {
    add_health(page, stream);
    add_counters(page, stream);
  }
  for (const auto& [name, port] : snapshot.ports) add_port(page, port);
}

}  // namespace rdmascope::serve
