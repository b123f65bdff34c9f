#pragma once

#include <array>
#include <random>
#include <string>
#include <vector>

#include "engine/model/catalog.h"
#include "engine/model/frame_sink.h"

namespace rdmascope::bench {

/// A made-up 400 Gb/s port on which every counter moves, and no two samples are alike: bursts of a few milliseconds at
/// a rate that jumps from sample to sample, packets of mixed sizes, and marks and CNPs in one burst of fifty.
class BusyPort {
 public:
  enum Column : std::uint8_t { rx_bytes, tx_bytes, rx_packets, tx_packets, marks, cnps_sent, cnps_handled, kCounters };

  BusyPort(const std::string& host, unsigned rail, Nanos period, std::size_t frames, std::uint64_t seed)
      : schema{.name = "mlx5_" + std::to_string(rail) + "/1/devx",
               .host = host,
               .device = "mlx5_" + std::to_string(rail),
               .port = 1,
               .source = "devx",
               .link_layer = LinkLayer::ethernet,
               .rate_bps = 400'000'000'000,
               .period_ns = period,
               .simulated = true},
        flags_(frames * kCounters),
        random_(seed) {
    for (const char* name : {"rx_vport_rdma_unicast_bytes", "tx_vport_rdma_unicast_bytes",
                             "rx_vport_rdma_unicast_packets", "tx_vport_rdma_unicast_packets"})
      schema.counters.push_back(catalog::describe("mlx5_core", name));
    for (const char* name : {"np_ecn_marked_roce_packets", "np_cnp_sent", "rp_cnp_handled"})
      schema.counters.push_back(catalog::describe("mlx5", name));
    for (std::size_t frame = 0; frame < frames; ++frame) add_frame(frame);
  }

  /// So many frames from `first` on, or those that are left.
  [[nodiscard]] FrameBlock block(std::size_t first, std::size_t frames) const {
    return {std::min(frames, headers.size() - first), kCounters, &headers[first], &values[first * kCounters],
            flags_.data()};
  }

  Schema schema;
  std::vector<FrameHeader> headers;
  std::vector<std::uint64_t> values;

 private:
  static constexpr Nanos kStart = 1'735'701'120 * kSecond;

  double between(double low, double high) { return std::uniform_real_distribution(low, high)(random_); }

  void add_frame(std::size_t frame) {
    const auto period = static_cast<double>(schema.period_ns);
    const Nanos time = kStart + static_cast<Nanos>((static_cast<double>(frame) + between(0, 0.1)) * period);
    if (time >= next_change_) {
      sending_ = !sending_;
      marked_ = sending_ && bursts_++ % 50 == 2;
      next_change_ = time + static_cast<Nanos>(between(1, sending_ ? 9 : 4) * kMillisecond);
    }
    const double line_bytes = static_cast<double>(frame == 0 ? 0 : time - headers.back().time_ns) * 50;
    for (const auto& [bytes, packets] : {std::pair{rx_bytes, rx_packets}, {tx_bytes, tx_packets}}) {
      const double amount = line_bytes * (!sending_ ? between(0, 0.02) : between(marked_ ? 0.9 : 0.3, 0.98));
      totals_[bytes] += amount;
      totals_[packets] += amount / between(1000, 4096);
    }
    for (const Column column : {marks, cnps_sent, cnps_handled})
      totals_[column] += marked_ ? line_bytes / 4096 * between(0, column == marks ? 0.3 : 0.03) : 0;
    headers.push_back({frame, time, static_cast<Nanos>(between(0.15, 0.25) * period)});
    for (const double total : totals_) values.push_back(static_cast<std::uint64_t>(total));
  }

  std::vector<Flags> flags_;
  std::mt19937_64 random_;
  std::array<double, kCounters> totals_{};
  Nanos next_change_ = 0;
  unsigned bursts_ = 0;
  bool sending_ = false;
  bool marked_ = false;
};

}  // namespace rdmascope::bench
