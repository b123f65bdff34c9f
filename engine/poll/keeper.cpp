#include "engine/poll/keeper.h"

#include <algorithm>
#include <utility>

#include "engine/base/log.h"

namespace rdmascope::poll {
namespace {

constexpr Nanos kPatience = 2 * kSecond;
constexpr auto kTick = std::chrono::milliseconds(200);
constexpr Nanos kDescribeEvery = 5 * kSecond;  // A link's rate and state change unannounced.
constexpr Nanos kLongestRetry = 60 * kSecond;
constexpr Nanos kQuiet = 2 * kSecond;  // A stream that breaks after this long has a new fault, not the same again.

/// The stream that already does what `plan` asks.
const Running* find_serving(const std::vector<Running>& running, const plan::StreamPlan& plan) {
  const auto found =
      std::ranges::find_if(running, [&](const Running& other) { return other.plan->schema == plan.schema; });
  return found != running.end() ? &*found : nullptr;
}

}  // namespace

Keeper::Keeper(std::shared_ptr<Context> context)
    : context_(std::move(context)),
      lineup_(context_, [this] { return stopping_.load(); }),
      examiner_(context_->backends.sources, kPatience, [this] { return stopping_.load(); }),
      auditions_(kPatience, [this] { return stopping_.load(); }),
      retry_(200 * kMillisecond, kLongestRetry),
      mending_(200 * kMillisecond, kLongestRetry) {}

void Keeper::assign(std::optional<plan::Found> found) {
  const std::scoped_lock lock(mutex_);
  if (assigned_ == found) return;
  assigned_ = std::move(found);
  woken_.notify_one();
}

void Keeper::stop() {
  const std::scoped_lock lock(mutex_);
  stopping_ = true;
  woken_.notify_one();
}

Keeper::Progress Keeper::take_progress() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(progress_, {});
}

void Keeper::run() {
  for (std::unique_lock lock(mutex_); !stopping_;) {
    const std::optional<plan::Found> found = assigned_;
    lock.unlock();
    tend(found);
    lock.lock();
    if (!settled_) {
      const bool answered = !examiner_.awaits_answer() && !auditions_.awaits_answer();
      progress_ = answered ? std::exchange(draft_, {}) : draft_;
      settled_ = answered;
    }
    woken_.wait_for(lock, kTick, [&] { return stopping_ || assigned_ != found; });
  }
  for (const Running& running : lineup_.running()) notices_.report_faults(*running.stream);
  lineup_.shut_down();
  finished_ = true;
}

void Keeper::tend(const std::optional<plan::Found>& found) {
  try {
    if (found != followed_) follow(found);
    if (lineup_.remember_leavers()) broken_ = true;  // Their successors have been waiting for this.
    if (!found) return;
    const Nanos now = monotonic_now();
    const bool due = survey_is_due(now);
    // It only takes up what was left waiting: on a busy host, asking everything again would make the next answer late.
    const bool late_answer = examiner_.has_late_answer() || auditions_.has_late_answer();
    if (due) doubt_survey();
    if (!due && !late_answer && now < describe_at_) return;
    if (due || !described_ || now >= describe_at_) describe(*found);
    if (doubted_ || late_answer) reconcile();
  } catch (const UsageError& error) {
    draft_.usage_error = std::current_exception();
    if (settled_) notices_.warn(error.what());
  } catch (const std::exception& error) {
    if (!stopping_) obstacle((found ? found->presence.name : device_.name) + ": " + error.what());
  }
}

void Keeper::doubt_survey() {
  examiner_.doubt_answers();
  doubted_ = unsurveyed_ = true;
}

void Keeper::describe(const plan::Found& found) {
  describe_at_ = monotonic_now() + kDescribeEvery;
  described_ = false;
  Device device = examiner_.describe(found);
  described_ = true;
  const bool fleeting = std::ranges::any_of(surveys_, [](const auto& source) { return source.survey.fleeting; });
  if (fleeting || device != device_) doubt_survey();
  device_ = std::move(device);
}

void Keeper::follow(const std::optional<plan::Found>& found) {
  const bool same_device = found && followed_ && found->presence.instance == followed_->presence.instance;
  if (followed_ && !same_device) {
    log::info(followed_->presence.name + " has gone");
    auditions_.abandon();
    (void)lineup_.change({}, {}, {});
    lineup_.note_reset();
    demoted_.clear();
    surveys_.clear();  // Their offers may hold the device open.
    notices_ = {};
  }
  if (same_device && found->presence.name != followed_->presence.name) {
    log::info(followed_->presence.name + " is now " + found->presence.name);
  } else if (found && !same_device && !device_.name.empty()) {
    log::info(found->presence.name + " is back");
  }
  followed_ = found;
  described_ = false;
  unsurveyed_ = true;
  retry_.succeed();
  mending_.succeed();
}

/// Reports the streams' faults. True if one of them has to be replaced.
bool Keeper::inspect_streams() {
  bool broken = false;
  for (const Running& running : lineup_.running()) {
    Stream& stream = *running.stream;
    notices_.report_faults(stream);
    if (!stream.writer().intact()) {
      notices_.warn(stream.schema().name + ": its ring was deleted or truncated; making a new one");
      stream.health().outdated = true;
    }
    if (stream.health().failing && demote(running.plan->offer_key)) broken = true;
    broken |= stream.health().outdated;
  }
  return broken;
}

/// Broken streams have a back-off of their own, or a source that has been refusing all day would delay their repair.
bool Keeper::survey_is_due(Nanos now) {
  broken_ |= inspect_streams();
  if (broken_ && mending_.may_try(now)) {
    broken_ = false;
    mending_.fail(now);
    retry_.succeed();
    return true;
  }
  const bool unfinished = unsurveyed_ || std::ranges::any_of(demoted_, [&](const auto& offer) {
                            return offer.second.may_try(now) && !auditions_.awaits(offer.first);
                          });
  if (!broken_ && now > reconciled_at_ + kQuiet) {
    mending_.succeed();
    if (!unfinished) retry_.succeed();
  }
  if (!unfinished || !retry_.may_try(now)) return false;
  retry_.fail(now);
  return true;
}

/// Puts an offer behind all others for a while. False if it is there already.
bool Keeper::demote(const std::string& offer_key) {
  Backoff& backoff = demoted_.try_emplace(offer_key, 2 * kSecond, kLongestRetry).first->second;
  const Nanos now = monotonic_now();
  if (!backoff.may_try(now)) return false;
  backoff.fail(now);
  return true;
}

void Keeper::obstacle(const std::string& message) {
  notices_.warn(message);
  if (!settled_ && std::ranges::count(draft_.obstacles, message) == 0) draft_.obstacles.push_back(message);
}

void Keeper::survey() {
  surveys_ = examiner_.survey(device_);
  if (stopping_) return;
  notices_.report_refusals(device_, surveys_, context_->request);
  if (settled_) return;
  draft_ = {};
  for (const auto& [source, survey] : surveys_) {
    for (const Offer& offer : survey.offers) std::ranges::copy(offer.counters, std::back_inserter(draft_.offered));
    for (const Refusal& refusal : survey.refusals) {
      (refusal.routine ? draft_.routine_obstacles : draft_.obstacles)
          .push_back(device_.name + ": " + source + ": " + refusal.reason);
    }
  }
}

void Keeper::reconcile() {
  doubted_ = false;
  unsurveyed_ = true;
  survey();
  std::vector<Running> running = lineup_.running();
  std::erase_if(running, [](const Running& old) { return old.stream->health().outdated.load(); });
  const std::vector<plan::StreamPlan> plans = choose_working_sources(running);
  // Drivers are opened by name. Had the device been replaced meanwhile, its readings would pass for the old one's.
  const std::vector<plan::Found> now = context_->census.take();
  if (!stopping_ && std::ranges::find(now, *followed_) != now.end()) {
    unsurveyed_ = examiner_.has_transient_refusal();
    start_streams(plans, running);
  }
  // A device tells of a reset once, and may have told a driver that is not going to be used.
  for (const Auditions::Held& held : auditions_.take_trials()) lineup_.learn(held.offer_key, held.trial);
  reconciled_at_ = monotonic_now();
}

/// Plans and tries streams until every source in the plan works, or has no stand-in.
std::vector<plan::StreamPlan> Keeper::choose_working_sources(const std::vector<Running>& running) {
  std::set<std::string> last;
  for (const auto& [key, backoff] : demoted_) {
    if (!backoff.may_try(monotonic_now())) last.insert(key);
  }
  for (;;) {
    const std::vector<plan::StreamPlan> plans = plan::plan_streams(device_, surveys_, context_->request, last);
    std::vector<plan::StreamPlan> untried;
    std::ranges::copy_if(plans, std::back_inserter(untried),
                         [&](const auto& plan) { return !find_serving(running, plan); });
    auditions_.hold(untried);
    const std::size_t known = last.size();
    for (const plan::StreamPlan& plan : untried) {
      const Trial* trial = auditions_.find(plan);
      if (stopping_ || (trial != nullptr && trial->failure.empty())) continue;
      obstacle(plan.schema.name + ": " + (trial != nullptr ? trial->failure : "its first read has not returned"));
      demote(plan.offer_key);
      last.insert(plan.offer_key);
    }
    if (last.size() != known) continue;
    std::erase_if(demoted_, [&](const auto& offer) { return !last.contains(offer.first); });
    return plans;
  }
}

void Keeper::start_streams(const std::vector<plan::StreamPlan>& plans, const std::vector<Running>& running) {
  // Each node on the fabric has firmware of its own.
  std::map<std::optional<std::uint16_t>, std::vector<const plan::StreamPlan*>> by_node;
  for (const plan::StreamPlan& plan : plans) {
    const Trial* trial = auditions_.find(plan);
    if (find_serving(running, plan) == nullptr && (trial == nullptr || !trial->driver)) continue;
    by_node[plan.schema.metadata.contains("remote") ? plan.schema.lid : std::nullopt].push_back(&plan);
  }
  std::vector<std::string> kept;
  std::vector<Lineup::Entrant> entrants;
  for (const auto& [node, own] : by_node) {
    std::vector<plan::Demand> demands;
    for (const plan::StreamPlan* plan : own) {
      const Running* serving = find_serving(running, *plan);
      const Nanos cost = serving != nullptr ? serving->stream->schema().read_cost_ns : auditions_.find(*plan)->cost_ns;
      demands.push_back({plan->burden, cost, plan->schema.period_ns, plan->period_insisted});
    }
    const std::vector<plan::Grant> grants = plan::grant_periods(demands);
    for (std::size_t i = 0; i < own.size(); ++i) {
      if (const Running* serving = find_serving(running, *own[i])) {
        kept.push_back(own[i]->schema.name);
        serving->stream->set_share(grants[i].share);
      } else {
        entrants.push_back({*own[i], grants[i], std::exchange(*auditions_.find(*own[i]), {})});
      }
    }
  }
  for (const std::string& failure : lineup_.change(kept, std::move(entrants), device_.numa_node)) {
    obstacle(failure);
    unsurveyed_ = true;
  }
  for (const Running& stream : lineup_.running()) notices_.report_period(stream);
}

}  // namespace rdmascope::poll
