#include "engine/plan/probe.h"

#include <algorithm>

#include "engine/base/quantity.h"
#include "engine/plan/timed_read.h"

namespace rdmascope::plan {
namespace {

constexpr int kTimedReads = 5;
constexpr Nanos kTimeForReads = 50 * kMillisecond;

struct Timing {
  OpenedStream* stream;
  std::vector<std::uint64_t> raw = std::vector<std::uint64_t>(stream->drained.size());
  std::vector<std::uint8_t> errors = std::vector<std::uint8_t>(stream->drained.size());
  std::vector<Nanos> costs;

  void take(const TimedRead& read) {
    stream->reset |= read.result.reset;
    if (read.failed()) stream->failure = stream->driver->explain(read.result);
    costs.push_back(read.end - read.start);
    std::ranges::sort(costs);
    stream->cost_ns = costs[(costs.size() - 1) / 2];
    for (std::size_t i = 0; i < raw.size() && !read.failed(); ++i) {
      const bool drains = stream->plan.schema.counters[i].behaviour == Behaviour::clears_on_read;
      if (drains && errors[i] == 0) stream->drained[i] += raw[i];
    }
  }
};

/// Opens one source's drivers and reads them side by side.
void open_and_time(std::span<OpenedStream> streams) {
  std::vector<Timing> timings;
  for (OpenedStream& stream : streams) {
    stream.drained.resize(stream.plan.schema.counters.size());
    try {
      stream.driver = stream.plan.open(stream.plan.schema.counters);
      timings.push_back({&stream});
    } catch (const std::exception& error) {
      stream.failure = error.what();
    }
  }
  const Nanos deadline = monotonic_now() + kTimeForReads;
  // Two at least, since the first finds every cache cold.
  for (int round = 0; round < kTimedReads && (round < 2 || monotonic_now() < deadline); ++round) {
    std::vector<TimedRead> reads;
    for (Timing& timing : timings) reads.push_back({timing.stream->driver.get(), timing.raw, timing.errors});
    read_side_by_side(reads);
    for (std::size_t i = 0; i < reads.size(); ++i) timings[i].take(reads[i]);
    // A slow stream's read is dozens of commands, and its cost is measured again while it runs.
    std::erase_if(timings, [](const Timing& timing) {
      const StreamPlan& plan = timing.stream->plan;
      const bool dear = plan.burden == Burden::rtnl || (is_budgeted(plan.burden) && plan.priority != Priority::fast);
      return dear || !timing.stream->failure.empty();
    });
  }
}

Survey survey_with(Source& source, const ProbeRequest& request, const Device& device, const ProbeStep& step) {
  const std::string name(source.name());
  Survey survey;
  if (request.silent.contains(name)) {
    // Its streams stay, so that readers see them stall rather than vanish.
    for (std::size_t i = 0; request.surveys && i < request.surveys->size(); ++i) {
      if ((*request.surveys)[i].source == name) survey.offers = (*request.surveys)[i].survey.offers;
    }
    survey.refusals.push_back({.reason = silence_message()});
    return survey;
  }
  try {
    step(name, [&] { survey = source.survey(device); });
  } catch (const UsageError&) {
    throw;
  } catch (const std::exception& error) {
    survey = {.refusals = {{.reason = error.what(), .transient = true}}};
  }
  return survey;
}

Metadata read_settings(const std::string& source, const SettingsOffer& offer, const ProbeStep& step,
                       ProbeResult& result) {
  Metadata values;
  const Nanos start = monotonic_now();
  step(source, [&] { values = offer.read(); });
  result.settings_cost_ns += monotonic_now() - start;
  return values;
}

bool has_changed(const ProbeRequest& request, const ProbeStep& step, ProbeResult& result) {
  if (result.device != request.known) return true;
  for (const SourceSurvey& earlier : *request.surveys) {
    if (request.silent.contains(earlier.source)) continue;
    bool outdated = false;
    if (earlier.survey.outdated) step(earlier.source, [&] { outdated = earlier.survey.outdated(); });
    if (outdated) return true;
    for (const SettingsOffer& offer : earlier.survey.settings) {
      // What cannot be read just now has not changed.
      if (request.settings_due &&
          !std::ranges::includes(offer.values, read_settings(earlier.source, offer, step, result)))
        return true;
    }
  }
  return false;
}

/// Reads each port's settings into all its offers. Drops the offers of settings that an earlier source has given.
void add_settings(const ProbeStep& step, ProbeResult& result) {
  std::map<std::uint32_t, Metadata> by_port;
  std::set<std::pair<std::uint32_t, std::string>> known;
  result.settings_cost_ns = 0;
  for (SourceSurvey& each : result.surveys) {
    for (SettingsOffer& offer : std::exchange(each.survey.settings, {})) {
      if (known.contains({offer.port, offer.topic})) continue;
      offer.values = read_settings(each.source, offer, step, result);
      if (!offer.values.empty()) known.emplace(offer.port, offer.topic);
      by_port[offer.port].insert(offer.values.begin(), offer.values.end());
      each.survey.settings.push_back(std::move(offer));
    }
  }
  for (SourceSurvey& each : result.surveys) {
    for (Offer& offer : each.survey.offers) {
      if (!offer.port || offer.remote || offer.scope == Scope::qp_set) continue;
      for (const auto& [key, value] : by_port[*offer.port]) offer.metadata[key] = value;
    }
  }
}

/// Plans and opens streams until every source in the plan works, or has no stand-in.
void open_streams(const ProbeRequest& request, const ProbeStep& step, ProbeResult& result) {
  result.demoted = request.demoted;
  for (std::size_t demoted = SIZE_MAX; std::exchange(demoted, result.demoted.size()) != result.demoted.size();) {
    result.plans = plan_streams(result.device, result.surveys, request.settings, result.demoted);
    std::map<std::string, std::vector<OpenedStream>> by_source;
    for (const StreamPlan& plan : result.plans) {
      const auto same = [&](const auto& running) { return running->schema == plan.schema; };
      if (std::ranges::any_of(request.running, same) || result.find_opened(plan) != nullptr) continue;
      if (request.silent.contains(plan.schema.source)) {
        result.demoted.insert(plan.offer_key);
      } else {
        by_source[plan.schema.source].push_back({plan});
      }
    }
    for (auto& own : by_source) {
      step(own.first, [&] { open_and_time(own.second); });
      for (OpenedStream& stream : own.second) {
        if (!stream.failure.empty()) result.demoted.insert(stream.plan.offer_key);
        result.opened.push_back(std::move(stream));
      }
    }
  }
}

void probe_into(ProbeResult& result, const ProbeRequest& request, const Backends& backends, const ProbeStep& step) {
  const auto& [presence, discovery] = request.found;
  result.device = discovery->describe(presence);
  if (request.depth == ProbeDepth::state && !has_changed(request, step, result)) return;
  for (const auto& source : backends.sources) {
    result.surveys.push_back({std::string(source->name()), survey_with(*source, request, result.device, step)});
  }
  result.depth = ProbeDepth::survey;
  if (request.depth == ProbeDepth::survey) return;
  add_settings(step, result);
  open_streams(request, step, result);
  // Drivers are opened by name. Had the device been replaced meanwhile, its readings would pass for the old one's.
  if (!discovery->exists(presence)) throw Error("it has been removed or renamed");
  result.depth = ProbeDepth::streams;
}

}  // namespace

OpenedStream* ProbeResult::find_opened(const StreamPlan& plan) {
  const auto found = std::ranges::find_if(opened, [&](const auto& each) { return each.plan.schema == plan.schema; });
  return found != opened.end() ? &*found : nullptr;
}

ProbeResult probe(const ProbeRequest& request, const Backends& backends, const ProbeStep& step) {
  ProbeResult result{.device = {request.found.presence}};
  const Nanos start = monotonic_now();
  try {
    probe_into(result, request, backends, step);
  } catch (const std::exception& error) {
    result.failure = error.what();
    if (dynamic_cast<const UsageError*>(&error) != nullptr) result.usage_error = std::current_exception();
  }
  result.cost_ns = monotonic_now() - start;
  return result;
}

std::string silence_message() {
  return "no answer for " + format_duration(kSilenceTimeout) + "; if that lasts, see the kernel's log";
}

}  // namespace rdmascope::plan
