#include "engine/poll/supervisor.h"

#include <algorithm>
#include <utility>

#include "engine/base/log.h"
#include "engine/base/quantity.h"
#include "engine/base/thread.h"

namespace rdmascope::poll {
namespace {

constexpr auto kScanEvery = std::chrono::milliseconds(200);
constexpr Nanos kAbsenceTolerated = 3600 * kSecond;  // After this a device's totals are forgotten.
constexpr Nanos kPatienceForKeepers = 700 * kMillisecond;
constexpr Nanos kPatienceForRestoring = 700 * kMillisecond;

bool same_name(const Presence& one, const Presence& other) { return one.name == other.name; }

bool same_alias(const Presence& one, const Presence& other) {
  return std::ranges::find_first_of(one.aliases, other.aliases) != one.aliases.end();
}

}  // namespace

void Supervisor::assign(const std::vector<plan::Found>& found) {
  std::vector<const plan::Found*> unmatched;
  for (const plan::Found& device : found) {
    if (context_->request.selection.wants(device.presence)) unmatched.push_back(&device);
  }
  const std::scoped_lock lock(mutex_);
  if (stopping_) return;
  // First by instance, which follows a rename, then by name, which follows a removal and return, then by address, since
  // a device returns under the kernel's name and only later gets udev's. A selected device stays selected under its new
  // name, unless that is excluded.
  const Selection not_excluded{.excluded = context_->request.selection.excluded};
  for (Ward& ward : wards_) {
    const auto same = std::ranges::find_if(found, [&](const plan::Found& device) {
      return ward.found && ward.found->discovery == device.discovery && device.presence.instance != 0 &&
             device.presence.instance == ward.last_seen.instance && not_excluded.wants(device.presence);
    });
    ward.found = same == found.end() ? std::nullopt : std::optional(*same);
    if (ward.found) std::erase(unmatched, &*same);
  }
  for (const auto resembles : {same_name, same_alias}) {
    std::erase_if(unmatched, [&](const plan::Found* device) {
      const auto absent = std::ranges::find_if(
          wards_, [&](const Ward& ward) { return !ward.found && resembles(ward.last_seen, device->presence); });
      if (absent != wards_.end()) absent->found = *device;
      return absent != wards_.end();
    });
  }
  for (const plan::Found* device : unmatched) {
    if (started_) log::info(device->presence.name + " has appeared");
    auto keeper = std::make_shared<Keeper>(context_);
    keeper->assign(*device);
    spawn("keep-" + device->presence.name, [keeper] { keeper->run(); });
    wards_.push_back({.keeper = std::move(keeper), .found = *device});
  }
  started_ = true;

  const Nanos now = monotonic_now();
  for (Ward& ward : wards_) {
    ward.keeper->assign(ward.found);
    if (ward.found) {
      ward.last_seen = ward.found->presence;
      ward.last_seen_at = now;
    } else if (now - ward.last_seen_at > kAbsenceTolerated) {
      ward.keeper->stop();
    }
  }
  std::erase_if(wards_, [&](const Ward& ward) { return now - ward.last_seen_at > kAbsenceTolerated; });
}

bool Supervisor::misses_a_ward(const std::vector<plan::Found>& found) const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(
      wards_, [&](const Ward& ward) { return ward.found && std::ranges::find(found, *ward.found) == found.end(); });
}

void Supervisor::keep_time() {
  const Nanos ahead = context_->clock->calibrate().ahead;
  if (ahead > clock_ahead_ + kMillisecond) {
    log::warn("the host's clock was set back. Timestamps never run backwards, so they are now " +
              format_duration(ahead) +
              " ahead of it and will close the gap slowly; restart to take the new time at once");
  }
  if (std::exchange(clock_ahead_, ahead) == 0 && ahead == 0) return;
  for (const auto& keeper : keepers()) {
    for (const Running& running : keeper->running()) running.stream->writer().set_clock_ahead(ahead);
  }
}

void Supervisor::run() {
  std::string last_failure;
  for (;;) {
    {
      std::unique_lock lock(mutex_);
      if (stop_asked_.wait_for(lock, kScanEvery, [&] { return stopping_; })) return;
    }
    keep_time();
    try {
      // A scan can miss a device that is being renamed. Its return would then pass for a reset, and be counted twice.
      const std::vector<plan::Found> found = context_->census.take();
      assign(misses_a_ward(found) ? context_->census.take() : found);
    } catch (const std::exception& error) {
      if (std::exchange(last_failure, error.what()) != error.what())
        log::warn("cannot look for devices: " + last_failure);
    }
  }
}

void Supervisor::stop() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
    stop_asked_.notify_one();
  }
  const auto all = keepers();
  for (const auto& keeper : all) keeper->stop();
  const Nanos deadline = monotonic_now() + kPatienceForKeepers;
  for (const auto& keeper : all) {
    while (!keeper->finished() && monotonic_now() < deadline) sleep_for(kMillisecond);
    keeper->mark_rings_stopped();
  }

  std::vector<Errand<bool>> errands;
  for (const auto& source : context_->backends.sources) {
    const auto restore = [source] {
      source->restore();
      return true;
    };
    try {
      errands.emplace_back("restore", restore);
    } catch (const Error& error) {
      log::warn(std::string("the sources could not undo their changes: ") + error.what());
      break;
    }
  }
  for (std::size_t i = 0; i < errands.size(); ++i) {
    try {
      if (!errands[i].wait_until(deadline + kPatienceForRestoring) || !errands[i].take())
        throw Error("a device does not answer");
    } catch (const std::exception& error) {
      log::warn(std::string(context_->backends.sources[i]->name()) + " could not undo its changes: " + error.what());
    }
  }
}

std::vector<std::shared_ptr<Keeper>> Supervisor::keepers() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::shared_ptr<Keeper>> keepers;
  for (const Ward& ward : wards_) keepers.push_back(ward.keeper);
  return keepers;
}

}  // namespace rdmascope::poll
