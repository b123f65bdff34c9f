#include "engine/poll/device_manager.h"

#include <algorithm>
#include <utility>

#include "engine/base/log.h"

namespace rdmascope::poll {
namespace {

constexpr Nanos kInspectEvery = 200 * kMillisecond;
constexpr Nanos kReadStateEvery = 5 * kSecond;  // A link's rate and state change unannounced.
constexpr Nanos kSlowPeriodsBetweenSettings = 30;
constexpr Nanos kFirstRetry = 100 * kMillisecond;
constexpr Nanos kLongestRetry = 600 * kSecond;
constexpr Nanos kFirstDemotion = 2 * kSecond;
constexpr Nanos kQuiet = 2 * kSecond;  // A stream that breaks after this long has a new fault, not the same again.
constexpr Nanos kIdleAfter = 30 * kSecond;
constexpr Nanos kLongestIdlePeriod = kSecond;

/// Registers are read by an lcore that spins anyway, and a period that was asked for is kept.
bool may_slow_down(const plan::StreamPlan& plan) { return plan.burden != Burden::registers && !plan.period_asked; }

Burden burden_of_settings(const std::vector<plan::SourceSurvey>& surveys) {
  Burden heaviest = Burden::thread;
  for (const auto& [source, survey] : surveys) {
    for (const SettingsOffer& offer : survey.settings) heaviest = std::max(heaviest, offer.burden);
  }
  return heaviest;
}

}  // namespace

DeviceManager::DeviceManager(Context& context)
    : context_(context),
      prober_(context.backends, context.wake),
      streams_(context),
      retry_(kFirstRetry, kLongestRetry),
      repair_(kFirstRetry, kLongestRetry),
      state_reads_{.wanted_ns = kReadStateEvery, .idle_period_ns = 4 * kReadStateEvery},
      settings_reads_{
          .burden = Burden::thread,
          .wanted_ns = kSlowPeriodsBetweenSettings * std::min(context.request.slow_period_ns, kLongestRetry)} {}

void DeviceManager::follow(const std::optional<plan::Found>& found, Nanos now) {
  if (found == found_) return;
  const bool same_device = found && found_ && found->presence.instance == found_->presence.instance;
  if (found_ && !same_device) {
    log::info(found_->presence.name + " has gone");
    prober_.abandon();
    streams_.end_all(now);
    drop_owners();
    demoted_.clear();
    surveys_.reset();  // Their offers hold the device open, and so its driver's module.
    log_ = {};
    state_ = State::absent;
  }
  if (same_device && found->presence.name != found_->presence.name) {
    log::info(found_->presence.name + " is now " + found->presence.name);
  } else if (found && !same_device && !device_.name.empty()) {
    log::info(found->presence.name + " is back");
  }
  found_ = found;
  if (found && state_ == State::absent) state_ = State::waiting;
  probe_at_ = now;
  retry_.succeed();
  repair_.succeed();
}

bool DeviceManager::idle(Nanos now) const {
  return now >= active_until_ && std::ranges::any_of(streams_.entries(), [](const StreamEntry& entry) {
           return entry.stream->counts_traffic() && (may_slow_down(*entry.plan) || is_budgeted(entry.plan->burden));
         });
}

void DeviceManager::step(Nanos now) {
  if (state_ == State::absent) return;
  if (auto result = prober_.poll(now)) adopt(std::move(*result), now);
  if (now >= inspect_at_) {
    inspect_at_ = now + kInspectEvery / 2;
    inspect_streams(now);
    measure_costs(now);
  }
  const bool yields = device_.virtual_function && idle(now);
  for (StreamEntry& entry : streams_.entries()) {
    entry.demand.idle_period_ns =
        may_slow_down(*entry.plan) ? std::min(kLongestIdlePeriod, entry.stream->longest_safe_period()) : 0;
    if (entry.plan->priority != plan::Priority::fast) continue;
    entry.demand.priority = yields ? plan::Priority::background : plan::Priority::fast;
  }
  const bool due = now >= probe_at_ || now >= probe_started_at_ + state_reads_.period_ns;
  state_ = prober_.busy() ? State::probing : due ? State::waiting : State::polling;
}

void DeviceManager::start_probe(Nanos now) {
  depth_ = now >= probe_at_ || !surveys_ ? plan::ProbeDepth::streams : plan::ProbeDepth::state;
  plan::ProbeRequest request{*found_, depth_, context_.request, device_, surveys_};
  request.settings_due = now >= settings_read_at_ + settings_reads_.period_ns;
  if (request.settings_due) settings_read_at_ = now;
  for (const StreamEntry& entry : streams_.entries()) {
    if (!entry.stream->health().outdated) request.running.push_back(entry.plan);
  }
  for (const auto& [key, backoff] : demoted_) {
    if (!backoff.may_try(now)) request.demoted.insert(key);
  }
  if (now >= probe_at_) probe_at_ = kNever;
  probe_started_at_ = now;
  try {
    prober_.start(std::move(request), now);
    state_ = State::probing;
  } catch (const Error& error) {
    add_problem(found_->presence.name + ": " + error.what());
    schedule_probe(retry_, now);
    state_ = State::polling;
  }
}

void DeviceManager::adopt(plan::ProbeResult result, Nanos now) {
  const bool current = static_cast<const Presence&>(result.device) == found_->presence;
  if (current && result.failure.empty()) {
    if (depth_ == plan::ProbeDepth::state)
      state_reads_.measure(result.cost_ns - result.settings_cost_ns, state_reads_.period_ns);
    if (result.settings_cost_ns != 0) settings_reads_.measure(result.settings_cost_ns, settings_reads_.period_ns);
    if (result.depth == plan::ProbeDepth::state) return;
    device_ = std::move(result.device);
    surveys_ = std::make_shared<const std::vector<plan::SourceSurvey>>(std::move(result.surveys));
    problems_.clear();
    log_.report_refusals(device_, *surveys_, context_.request);
    for (const plan::OpenedStream& opened : result.opened) {
      if (!opened.failure.empty()) add_problem(opened.plan.schema.name + ": " + opened.failure);
    }
    std::erase_if(demoted_, [&](const auto& offer) { return !result.demoted.contains(offer.first); });
    for (const std::string& key : result.demoted) demote(key, now);
    const bool may_improve = std::ranges::any_of(*surveys_, [](const plan::SourceSurvey& each) {
      return std::ranges::any_of(each.survey.refusals, &Refusal::transient);
    });
    if (!streams_.replace(result, now) || may_improve) schedule_probe(retry_, now);
    const auto budgeted = [](const StreamEntry& entry) { return is_budgeted(entry.plan->burden); };
    state_reads_.burden = std::ranges::any_of(streams_.entries(), budgeted) ? Burden::firmware : Burden::thread;
    settings_reads_.burden = burden_of_settings(*surveys_);
    settings_read_at_ = now;
    watch_owners(now);
  } else {
    usage_error_ = result.usage_error;
    if (current) add_problem(result.device.name + ": " + result.failure);
    schedule_probe(retry_, now);
  }
  streams_.learn(result, now);
  probed_at_ = now;
}

void DeviceManager::watch_owners(Nanos now) try {
  if (context_.request.owners == plan::Owners::off || (owners_ && owners_->suits(device_))) return;
  drop_owners();
  owners_ = OwnerWatch::start(context_, device_, *surveys_);
} catch (const Error& error) {
  add_problem(device_.name + ": " + error.what());
  schedule_probe(retry_, now);
}

void DeviceManager::drop_owners() {
  if (owners_) std::exchange(owners_, nullptr)->remove_rings();
}

void DeviceManager::inspect_streams(Nanos now) {
  bool broken = false;
  for (const StreamEntry& entry : streams_.entries()) {
    if (!entry.slot) continue;
    Stream& stream = *entry.stream;
    log_.report_faults(stream);
    if (!stream.writer().intact()) {
      log_.warn(stream.schema().name + ": its ring was deleted or truncated; making a new one");
      stream.health().outdated = true;
    }
    if (prober_.busy()) continue;
    broken |= stream.health().failing && demote(entry.plan->offer_key, now);
    broken |= stream.health().outdated;
  }
  if (prober_.busy()) return;
  if (broken) schedule_probe(repair_, now);
  if (std::ranges::any_of(demoted_, [&](const auto& offer) { return offer.second.may_try(now); })) {
    schedule_probe(retry_, now);
  }
  if (broken || now < probed_at_ + kQuiet) return;
  repair_.succeed();
  if (probe_at_ == kNever) retry_.succeed();
}

void DeviceManager::measure_costs(Nanos now) {
  for (StreamEntry& entry : streams_.entries()) {
    const Stream::Usage usage = entry.stream->usage();
    if (usage.reads == entry.usage.reads) continue;
    const Nanos mean = (usage.busy_ns - entry.usage.busy_ns) / (usage.reads - entry.usage.reads);
    entry.demand.measure(mean, now - std::exchange(entry.measured_at, now));
    if (usage.reads_with_traffic != entry.usage.reads_with_traffic) active_until_ = now + kIdleAfter;
    entry.usage = usage;
  }
}

/// Puts an offer behind all others for a while. False if it is there already.
bool DeviceManager::demote(const std::string& offer_key, Nanos now) {
  Backoff& backoff = demoted_.try_emplace(offer_key, kFirstDemotion, kLongestRefusalBackoff).first->second;
  if (!backoff.may_try(now)) return false;
  backoff.fail(now);
  return true;
}

void DeviceManager::schedule_probe(Backoff& backoff, Nanos now) {
  if (probe_at_ > now + backoff.next_wait()) probe_at_ = backoff.fail(now);
}

void DeviceManager::add_problem(const std::string& message) {
  log_.warn(message);
  if (std::ranges::count(problems_, message) == 0) problems_.push_back(message);
}

void DeviceManager::collect_demands(std::vector<plan::Demand*>& demands) {
  if (state_ != State::absent) demands.insert(demands.end(), {&state_reads_, &settings_reads_});
  for (StreamEntry& entry : streams_.entries()) demands.push_back(&entry.demand);
  if (owners_) demands.push_back(&owners_->demand());
}

void DeviceManager::apply_grants(Nanos now) {
  for (StreamEntry& entry : streams_.entries()) {
    // A share of all the time limits nothing, but has the stream follow its period and report its traffic.
    const bool only_idles = !is_budgeted(entry.plan->burden) && may_slow_down(*entry.plan);
    entry.stream->set_pace(entry.demand.pace(), only_idles ? 1 : entry.demand.share);
  }
  for (const std::string& failure : streams_.advance(device_.numa_node, now)) {
    add_problem(failure);
    schedule_probe(retry_, now);
  }
  if (owners_) owners_->apply_grant(streams_.entries());
  for (const StreamEntry& entry : streams_.entries()) {
    if (entry.slot) log_.report_period(entry, context_.request.firmware_share, now);
  }
}

void DeviceManager::stop(Nanos now) {
  for (const StreamEntry& entry : streams_.entries()) log_.report_faults(*entry.stream);
  prober_.abandon();
  streams_.end_all(now);
  owners_.reset();
  state_ = State::absent;
}

DeviceManager::Report DeviceManager::report() const {
  Report report{.problems = problems_, .usage_error = usage_error_};
  if (!surveys_) return report;
  for (const auto& [source, survey] : *surveys_) {
    for (const Offer& offer : survey.offers) std::ranges::copy(offer.counters, std::back_inserter(report.offered));
    for (const Refusal& refusal : survey.refusals) {
      (refusal.routine ? report.routine_problems : report.problems)
          .push_back(device_.name + ": " + source + ": " + refusal.reason);
    }
  }
  return report;
}

}  // namespace rdmascope::poll
