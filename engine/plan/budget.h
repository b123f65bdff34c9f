#pragma once

#include <span>
#include <string>

#include "engine/model/pace.h"
#include "engine/model/source.h"

namespace rdmascope::plan {

/// The default for the part of a card's firmware time that the engine takes. Applications share the command queue.
inline constexpr double kFirmwareShare = 0.25;
/// The part of the time for which all of a host's streams together hold the kernel's network lock.
inline constexpr double kRtnlShare = 0.01;

/// Idle devices together are read at most as often as this many would be, since each read wakes a thread.
inline constexpr std::size_t kMostIdleDevices = 16;

enum class Priority : std::uint8_t {
  background,  ///< Shares what the fast streams leave.
  fast,        ///< Congestion, traffic or pause of an active port.
  exempt,      ///< Keeps its period whatever that takes, since the user insisted.
};

/// Something that is read again and again, and the pace that the budget grants it.
struct Demand {
  Burden burden = Burden::firmware;
  Priority priority = Priority::background;
  Nanos wanted_ns = 0;
  Nanos cost_ns = 0;
  Nanos idle_period_ns = 0;  ///< The longest period that it may be given while its device is idle.

  Nanos period_ns = wanted_ns;
  PeriodLimit limit = PeriodLimit::none;
  double share = 0;  ///< The most of the time that it may spend reading; 0 if there is no limit.

  /// Moves the cost towards the `mean` of the reads in the last `elapsed`.
  void measure(Nanos mean, Nanos elapsed);
  [[nodiscard]] Pace pace() const { return {period_ns, cost_ns, limit}; }
};

/// The first half of a grant: starts each of a host's demands afresh, and fits ethtool's into kRtnlShare.
void share_rtnl(std::span<Demand* const> host);
/// Between the halves: stretches the periods of so many idle `devices`, if they are over kMostIdleDevices.
void share_idle(std::span<Demand* const> idle, std::size_t devices);
/// The second half: fits one card's demands into `share` of its firmware's time.
void share_firmware(std::span<Demand* const> card, double share);

/// The shortest period at which a source, on its own, gives fresh values and keeps within its budget.
[[nodiscard]] Nanos shortest_honest_period(Burden burden, Nanos cost_ns, Nanos refresh_ns, double firmware_share);

/// What follows a period in a message, such as " (firmware budget: 25% of the card's time)"; empty for no limit.
[[nodiscard]] std::string explain_limit(PeriodLimit limit, double firmware_share);

}  // namespace rdmascope::plan
