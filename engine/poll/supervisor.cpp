#include "engine/poll/supervisor.h"

#include <algorithm>

#include "engine/base/log.h"

namespace rdmascope::poll {
namespace {

constexpr Nanos kStepEvery = 200 * kMillisecond;
constexpr Nanos kAbsenceTolerated = 3600 * kSecond;  // After this a device's totals are forgotten.
constexpr Nanos kWaitForLastFrames = 300 * kMillisecond;

bool same_name(const Presence& one, const Presence& other) { return one.name == other.name; }

bool same_alias(const Presence& one, const Presence& other) {
  return std::ranges::find_first_of(one.aliases, other.aliases) != one.aliases.end();
}

}  // namespace

void Supervisor::assign(const std::vector<plan::Found>& found, Nanos now) {
  std::vector<const plan::Found*> unmatched;
  for (const plan::Found& device : found) {
    if (context_.request.selection.wants(device.presence)) unmatched.push_back(&device);
  }
  // First by instance, which follows a rename, then by name, which follows a removal and return, then by address, since
  // a device returns under the kernel's name and only later gets udev's. A selected device stays selected under its new
  // name, unless that is excluded.
  const Selection not_excluded{.excluded = context_.request.selection.excluded};
  for (DeviceEntry& entry : devices_) {
    const auto same = std::ranges::find_if(found, [&](const plan::Found& device) {
      return entry.found && entry.found->discovery == device.discovery && device.presence.instance != 0 &&
             device.presence.instance == entry.last_seen.instance && not_excluded.wants(device.presence);
    });
    entry.found = same == found.end() ? std::nullopt : std::optional(*same);
    if (entry.found) std::erase(unmatched, &*same);
  }
  for (const auto resembles : {same_name, same_alias}) {
    std::erase_if(unmatched, [&](const plan::Found* device) {
      const auto absent = std::ranges::find_if(devices_, [&](const DeviceEntry& entry) {
        return !entry.found && resembles(entry.last_seen, device->presence);
      });
      if (absent != devices_.end()) absent->found = *device;
      return absent != devices_.end();
    });
  }
  for (const plan::Found* device : unmatched) {
    if (started_) log::info(device->presence.name + " has appeared");
    devices_.push_back({.manager = DeviceManager(context_), .found = *device});
  }
  started_ = true;

  std::erase_if(devices_, [&](const DeviceEntry& entry) {
    return !entry.manager.found() && !entry.found && now - entry.last_seen_at > kAbsenceTolerated;
  });
  cards_.clear();
  for (DeviceEntry& entry : devices_) {
    entry.manager.follow(entry.found, now);
    if (entry.found) {
      entry.last_seen = entry.found->presence;
      entry.last_seen_at = now;
    }
    cards_[entry.last_seen.card_or_name()].add(entry.manager);
  }
}

/// Virtual functions are counted apart, so that a host's few physical ones keep their periods beside many of them.
void Supervisor::slow_idle_devices(Nanos now) {
  for (const bool virtual_functions : {false, true}) {
    std::vector<plan::Demand*> demands;
    std::size_t count = 0;
    for (DeviceEntry& entry : devices_) {
      if (entry.manager.virtual_function() != virtual_functions || !entry.manager.idle(now)) continue;
      entry.manager.collect_demands(demands);
      ++count;
    }
    plan::share_idle(demands, count);
  }
}

Nanos Supervisor::step(Nanos now, const std::function<bool()>& proceed) {
  std::vector<plan::Demand*> demands;
  for (auto& [name, card] : cards_) {
    if (!proceed()) return now;
    card.step(now);
    card.collect_demands(demands);
  }
  plan::share_rtnl(demands);
  slow_idle_devices(now);
  for (auto& [name, card] : cards_) {
    if (!proceed()) return now;
    card.share_budget(context_.request.firmware_share, now);
  }
  const auto changing = [](DeviceEntry& entry) { return entry.manager.streams().changing(); };
  return now + (std::ranges::any_of(devices_, changing) ? 2 * kMillisecond : kStepEvery);
}

void Supervisor::stop(Nanos now) {
  for (DeviceEntry& entry : devices_) entry.manager.stop(now);
  const Nanos deadline = monotonic_now() + kWaitForLastFrames;
  for (DeviceEntry& entry : devices_) entry.manager.streams().mark_stopped(deadline);
}

}  // namespace rdmascope::poll
