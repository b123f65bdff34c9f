#include "pmd/netlink/optional_counters.h"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "engine/base/error.h"
#include "engine/base/log.h"
#include "engine/base/text.h"

namespace rdmascope::pmd::netlink {
namespace {

using Names = std::vector<std::string>;

bool contains(std::span<const std::string> names, const std::string& name) {
  return std::ranges::find(names, name) != names.end();
}

template <class Predicate>
Names optional_names(std::span<const CounterStatus> counters, Predicate wanted) {
  Names names;
  for (const CounterStatus& counter : counters) {
    if (counter.optional && wanted(counter) && !contains(names, counter.name)) names.push_back(counter.name);
  }
  return names;
}

Names matching(std::span<const CounterStatus> counters, std::span<const std::string> patterns) {
  return optional_names(counters, [&](const CounterStatus& counter) {
    return std::ranges::any_of(patterns, [&](const std::string& glob) { return glob_matches(glob, counter.name); });
  });
}

std::string what_exists(std::span<const CounterStatus> counters, const std::string& place) {
  const Names all = optional_names(counters, [](const CounterStatus&) { return true; });
  return all.empty() ? place + " has no optional counters" : "the optional counters of " + place + " are " + join(all);
}

/// Replaces the port's whole set. Returns 0 or an errno.
int set_enabled(Socket& socket, PortId port, std::span<const std::uint32_t> indices) {
  Request request = request_about(port, RDMA_NLDEV_CMD_STAT_SET);
  request.add_list(RDMA_NLDEV_ATTR_STAT_HWCOUNTERS, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_INDEX, indices);
  return socket.ask(request).error;
}

void switch_off_at_exit(PortId port, const Names& names) {
  try {
    Socket socket;
    switch_optional(socket, port, names, false);
  } catch (const Error& error) {
    log::warn(fmt::format("{}; use 'rdmascope counters disable'", error.what()));
  }
}

}  // namespace

Names match_optional(std::span<const CounterStatus> counters, std::span<const std::string> patterns,
                     const std::string& place) {
  for (const std::string& pattern : patterns) {
    if (!matching(counters, {&pattern, 1}).empty()) continue;
    const bool fixed = std::ranges::count(counters, pattern, &CounterStatus::name) != 0;
    throw UsageError("", pattern,
                     fmt::format("'{}' {}; {}", pattern, fixed ? "is not optional: it is always on" : "matches nothing",
                                 what_exists(counters, place)));
  }
  return matching(counters, patterns);
}

void switch_optional(Socket& socket, PortId port, std::span<const std::string> names, bool on) {
  std::vector<std::uint32_t> before;
  std::vector<std::uint32_t> after;
  for (const CounterStatus& counter : counter_status(socket, port)) {
    if (!counter.optional) continue;
    if (counter.enabled) before.push_back(counter.index);
    if (contains(names, counter.name) ? on : counter.enabled) after.push_back(counter.index);
  }
  const int error = after == before ? 0 : set_enabled(socket, port, after);
  if (error == 0) return;
  // The kernel stops at the first counter that the driver refuses, and leaves the earlier ones switched.
  const bool undone = error == EPERM || set_enabled(socket, port, before) == 0;
  throw Error(
      fmt::format("cannot {} {}: {}; {}{}", on ? "enable" : "disable", join(names), errno_text(error),
                  error == EPERM ? "that needs root or CAP_NET_ADMIN" : "the driver refused, see the kernel's log",
                  undone ? "" : ". Some may have been switched: see 'rdmascope counters show'"));
}

void OptionalLease::check_patterns() const {
  if (patterns_.empty() || !kernel_has_rdma()) return;
  Socket socket;
  const std::vector<DeviceInfo> devices = list_devices(socket);
  std::vector<CounterStatus> all;
  for (const DeviceInfo& device : devices) {
    for (const std::uint32_t port : device.ports) {
      std::ranges::move(counter_status(socket, {device.index, port}), std::back_inserter(all));
    }
  }
  try {
    // With no device yet there is nothing to tell a mistake by.
    if (!devices.empty()) (void)match_optional(all, patterns_, "this host");
  } catch (const UsageError& error) {
    throw UsageError("enable-optional", error.value(), std::string("--enable-optional: ") + error.what());
  }
}

void OptionalLease::acquire(Socket& socket, PortId port) {
  if (patterns_.empty()) return;
  const std::vector<CounterStatus> counters = counter_status(socket, port);
  const Names wanted = matching(counters, patterns_);
  if (wanted.empty()) throw Error("--enable-optional does nothing here: " + what_exists(counters, "this port"));
  const Names off = optional_names(
      counters, [&](const CounterStatus& counter) { return !counter.enabled && contains(wanted, counter.name); });

  std::unique_lock lock(mutex_);
  if (released_) return;
  if (const auto known = ours_.find(port); known != ours_.end()) {
    std::erase_if(known->second, [&](const std::string& name) { return contains(off, name); });
    return;
  }
  lock.unlock();
  switch_optional(socket, port, off, true);
  lock.lock();
  ours_[port] = off;
  const bool too_late = released_;
  lock.unlock();
  if (too_late) switch_off_at_exit(port, off);
}

void OptionalLease::release() {
  std::vector<std::jthread> threads;  // One for each port, so that a device that hangs keeps no other switched on.
  const std::lock_guard lock(mutex_);
  released_ = true;
  for (const auto& [port, names] : std::exchange(ours_, {})) {
    if (!names.empty()) threads.emplace_back(switch_off_at_exit, port, names);
  }
}

}  // namespace rdmascope::pmd::netlink
