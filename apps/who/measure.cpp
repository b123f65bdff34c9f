#include <algorithm>
#include <map>

#include "apps/cli/signals.h"
#include "apps/cli/status_line.h"
#include "apps/who/who.h"
#include "engine/base/error.h"
#include "engine/base/log.h"
#include "engine/base/quantity.h"
#include "engine/owners/ledger.h"

namespace rdmascope::who {
namespace {

using owners::Ledger;

constexpr Nanos kWaitForStreams = 5 * kSecond;
constexpr Nanos kWaitForSilent = 10 * kSecond;
constexpr Nanos kWaitForStragglers = 120 * kSecond;  // A QP whose query fails is never read again.

struct PortWatch {
  std::optional<Nanos> start_ns;
  std::optional<owners::Usage> usage;
  bool done = false;
};

/// The ports whose device has stopped answering.
std::vector<std::string> silent_ports(const ring::Feed& feed) {
  std::vector<std::string> names;
  for (const ring::Feed::Stream& stream : feed.streams()) {
    if (owners::kind_of(*stream.schema) == owners::StreamKind::port && stream.status.age_ns > kWaitForSilent) {
      names.push_back(stream.schema->port_name());
    }
  }
  return names;
}

void follow(Ledger& ledger, const Ledger::PortKey& key, PortWatch& port, Nanos duration) {
  const std::optional<Ledger::Moment> latest = ledger.latest(key);
  if (port.done || !latest) return;
  if (!port.start_ns) ledger.pin(*(port.start_ns = latest->time_ns));
  const Nanos beyond = latest->time_ns - *port.start_ns - duration;
  port.done = beyond > -owners::kFramePeriod / 2 && latest->time_ns > *port.start_ns &&
              (latest->read_until_ns >= *port.start_ns || beyond > kWaitForStragglers);
  if (port.done) port.usage = ledger.between(key, *port.start_ns, latest->time_ns);
}

}  // namespace

bool has_owners(const std::vector<Schema>& streams) {
  return std::ranges::count(streams, owners::StreamKind::port, owners::kind_of) != 0;
}

std::vector<owners::Usage> measure(ring::Feed& feed, Nanos duration) {
  Ledger ledger;
  std::map<Ledger::PortKey, PortWatch> ports;
  cli::StatusLine status;
  const Nanos began = monotonic_now();
  for (bool waiting = true; waiting && !cli::stop_requested() && feed.engine_running();) {
    feed.pump(ledger, 50 * kMillisecond);
    const std::vector<std::string> silent = silent_ports(feed);
    const Nanos now = monotonic_now();
    waiting = ports.empty() && now - began < kWaitForStreams;
    bool listing = false;
    for (const Ledger::PortKey& key : ledger.ports()) {
      PortWatch& port = ports[key];
      follow(ledger, key, port, duration);
      waiting |= !port.done && std::ranges::count(silent, key.second) == 0;
      listing |= !port.start_ns;
    }
    if (status.due(now)) status.show((listing ? "listing QPs: " : "counting: ") + format_duration(now - began));
  }

  feed.pump(ledger, 0);
  std::vector<owners::Usage> usages;
  for (auto& [key, port] : ports) {
    if (!port.done && port.start_ns && ledger.latest(key)) {
      port.usage = ledger.between(key, *port.start_ns, ledger.latest(key)->time_ns);
    }
    if (!port.done && !cli::stop_requested()) log::warn(key.second + " has gone or does not answer; see dmesg");
    if (port.usage) usages.push_back(std::move(*port.usage));
  }
  if (ports.empty() && !cli::stop_requested()) {
    throw Error("no device's QPs can be listed. That needs the netlink source: 'rdmascope doctor' says what it lacks");
  }
  if (usages.empty()) throw Error("it ended before any port's QPs had been read twice");
  return usages;
}

std::vector<owners::Share> totals_by(const std::vector<owners::Usage>& ports, owners::Grouping by) {
  std::vector<owners::Share> shares;
  for (const owners::Usage& port : ports) shares.insert(shares.end(), port.shares.begin(), port.shares.end());
  return owners::grouped(shares, by);
}

}  // namespace rdmascope::who
