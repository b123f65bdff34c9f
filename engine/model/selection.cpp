#include "engine/model/selection.h"

#include <algorithm>
#include <set>

#include "engine/base/error.h"
#include "engine/base/text.h"

namespace rdmascope {
namespace {

bool names_counter(const std::string& pattern, const Counter& counter) {
  return glob_matches(pattern, counter.name) || (!counter.role.empty() && glob_matches(pattern, counter.role));
}

std::string listed(const std::set<std::string>& names) {
  return names.empty() ? "none" : join(std::vector(names.begin(), names.end()));
}

}  // namespace

bool names_device(const std::string& pattern, const Presence& device) {
  return glob_matches(pattern, device.name) || std::ranges::any_of(device.aliases, [&](const std::string& alias) {
           return glob_matches(pattern, alias) || alias == "0000:" + pattern;
         });
}

Presence presence_of(const Schema& stream) {
  Presence presence{.name = stream.device, .aliases = stream.aliases};
  presence.aliases.push_back(stream.port_name());
  presence.aliases.push_back(stream.name);
  return presence;
}

bool Selection::wants(const Presence& device) const {
  const auto names = [&](const std::string& pattern) { return names_device(pattern, device); };
  return (devices.empty() || std::ranges::any_of(devices, names)) && std::ranges::none_of(excluded, names);
}

bool Selection::wants(const Counter& counter) const {
  return counters.empty() ||
         std::ranges::any_of(counters, [&](const std::string& pattern) { return names_counter(pattern, counter); });
}

bool Selection::wants(const Schema& stream) const {
  return wants(presence_of(stream)) &&
         std::ranges::any_of(stream.counters, [&](const Counter& counter) { return wants(counter); });
}

void Selection::check_devices(std::span<const Presence> existing) const {
  for (const std::string& pattern : devices) {
    if (std::ranges::any_of(existing, [&](const Presence& device) { return names_device(pattern, device); })) continue;
    std::set<std::string> names;
    for (const Presence& device : existing) names.insert(device.name);
    throw UsageError("device", pattern,
                     "no device matches '" + pattern + "'; devices here: " + listed(names) +
                         (names.empty() ? ". Try --demo for a simulated one" : ""));
  }
}

void Selection::check_counters(std::span<const Counter> existing) const {
  for (const std::string& pattern : counters) {
    if (std::ranges::any_of(existing, [&](const Counter& counter) { return names_counter(pattern, counter); }))
      continue;
    std::set<std::string> names;
    std::set<std::string> roles;
    for (const Counter& counter : existing) {
      names.insert(counter.name);
      if (!counter.role.empty()) roles.insert(counter.role);
    }
    throw UsageError("counters", pattern,
                     "no counter or role matches '" + pattern + "'; roles here: " + listed(roles) +
                         "; counters here: " + listed(names));
  }
}

void Selection::check_streams(std::span<const Schema> streams) const {
  if (streams.empty()) return;
  std::vector<Presence> present;
  std::vector<Counter> offered;
  for (const Schema& stream : streams) {
    present.push_back(presence_of(stream));
    if (wants(present.back())) offered.insert(offered.end(), stream.counters.begin(), stream.counters.end());
  }
  check_devices(present);
  if (offered.empty()) throw Error("--exclude leaves no stream to read");
  check_counters(offered);
}

}  // namespace rdmascope
