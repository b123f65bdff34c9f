#include "engine/sim/nic.h"

#include <array>
#include <span>

#include "engine/model/catalog.h"

namespace rdmascope::sim {
namespace {

struct Row {
  std::string_view family;
  std::string_view name;
  Quantity quantity = kTxPackets;
  std::uint32_t multiple = 1;
};

constexpr std::uint32_t kPacketWords = kPacketBytes / 4;

constexpr std::array kTraffic{
    Row{"ib_pma", "port_xmit_data", kTxPackets, kPacketWords},
    Row{"ib_pma", "port_rcv_data", kRxPackets, kPacketWords},
    Row{"ib_pma", "port_xmit_packets", kTxPackets},
    Row{"ib_pma", "port_rcv_packets", kRxPackets},
};

constexpr std::array kTransport{
    Row{"mlx5", "out_of_buffer", kOutOfBuffer},         Row{"mlx5", "rnr_nak_retry_err", kRnrNaks},
    Row{"mlx5", "out_of_sequence", kOutOfSequence},     Row{"mlx5", "packet_seq_err", kSequenceNaks},
    Row{"mlx5", "local_ack_timeout_err", kAckTimeouts},
};

constexpr std::array kDcqcn{
    Row{"mlx5", "np_ecn_marked_roce_packets", kMarkedPackets},
    Row{"mlx5", "np_cnp_sent", kCnpsSent},
    Row{"mlx5", "rp_cnp_handled", kCnpsHandled},
    Row{"mlx5", "rp_cnp_ignored", kCnpsIgnored},
};

constexpr std::array kPfc{
    Row{"mlx5_core", "tx_prio3_pause", kPausesSent},
    Row{"mlx5_core", "rx_prio3_pause", kPausesReceived},
    Row{"mlx5_core", "tx_prio3_pause_duration", kMicrosecondsPausing},
    Row{"mlx5_core", "rx_prio3_pause_duration", kMicrosecondsPaused},
};

constexpr std::array kCreditWaits{Row{"ib_pma", "port_xmit_wait", kWaitTicks}};
constexpr std::array kCrc{Row{"mlx5_core", "rx_crc_errors_phy", kDamagedPackets}};

}  // namespace

std::vector<NicCounter> nic_counters(Nic nic) {
  std::vector<NicCounter> counters;
  const auto add = [&](bool present, std::span<const Row> rows) {
    if (!present) return;
    for (const Row& row : rows)
      counters.push_back({catalog::describe(row.family, row.name), row.quantity, row.multiple});
  };
  add(nic != Nic::roce_without_traffic, kTraffic);
  add(nic != Nic::infiniband, kDcqcn);
  add(nic == Nic::roce || nic == Nic::roce_with_crc, kPfc);
  add(nic == Nic::roce_with_crc, kCrc);
  add(nic == Nic::infiniband, kCreditWaits);
  add(true, kTransport);
  for (NicCounter& made : counters) {
    made.counter.bits = 64;
    made.counter.behaviour = Behaviour::wraps;
    made.counter.refresh_ns = 0;
    made.counter.fresh = true;
  }
  return counters;
}

}  // namespace rdmascope::sim
