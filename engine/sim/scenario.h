#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/nanos.h"
#include "engine/model/device.h"

namespace rdmascope::sim {

/// What goes wrong between one host of the ring, the sender, and the next, the receiver.
enum class Disturbance : std::uint8_t {
  converge,           ///< Others send to the receiver too.
  converge_ignoring,  ///< Likewise, and none of them reacts to CNPs.
  collide,            ///< Others' flows are routed over the sender's trunk.
  collide_unmarked,   ///< Likewise, and that trunk does not mark.
  drain_slowly,       ///< The receiver takes data from its NIC too slowly.
  post_buffers_slowly,
  drop_packets,
};

/// Which counters the observed NICs have.
enum class Nic : std::uint8_t { roce, roce_with_crc, roce_without_traffic, infiniband };

[[nodiscard]] constexpr LinkLayer link_layer_of(Nic nic) {
  return nic == Nic::infiniband ? LinkLayer::infiniband : LinkLayer::ethernet;
}

/// A job's hosts pass data round a ring in bursts, and now and then something disturbs them.
struct Scenario {
  std::string_view name;
  std::string_view summary;
  std::vector<Disturbance> disturbances;  ///< Each in turn. If there are several, each strikes a host at random.
  std::size_t ring = 4;
  std::vector<std::size_t> observed{0, 1, 2, 3};  ///< Host 0 is the receiver and host 1 the sender.
  Nic nic = Nic::roce;
};

[[nodiscard]] std::span<const Scenario> scenarios();

/// Throws a UsageError that lists the names.
[[nodiscard]] const Scenario& find_scenario(std::string_view name);

/// One run. Equal settings give equal runs.
struct Settings {
  std::string scenario = "incast";
  std::uint64_t seed = 1;
  std::uint64_t rate_bps = 100'000'000'000;
  std::uint64_t fan_in = 8;  ///< How many flows meet.
  Nanos period_ns = 100 * kMicrosecond;
  Nanos jitter_ns = 0;  ///< Each read is late by up to this much. Less than the period.
  Nanos duration_ns = 500 * kMillisecond;
  Nanos spacing_ns = 50 * kMillisecond;      ///< Between disturbances, on average.
  Nanos start_ns = 1'735'701'120 * kSecond;  ///< Unix time: 2025-01-01 03:12:00 UTC.

  /// `spacing_ns`, or 50 periods if that is longer: disturbances stay well apart however they are sampled.
  [[nodiscard]] Nanos spacing() const;
  /// Keeps the jitter's share of the period, and the number of disturbances.
  void change_period(Nanos period);
  /// Throws a UsageError that names the setting and its range.
  void check() const;
};

/// Settings drawn from `seed`: 25 to 400 Gb/s, a fan-in of 2 to 32, a period of 10 us to 1 ms, up to half a period of
/// jitter, and time for two to four disturbances, or for one of each kind.
[[nodiscard]] Settings varied_settings(std::string_view scenario, std::uint64_t seed);

}  // namespace rdmascope::sim
