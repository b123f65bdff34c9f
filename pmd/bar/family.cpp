#include "pmd/bar/family.h"

#include <algorithm>
#include <array>

#include "pmd/bar/e1000_registers.h"
#include "pmd/bar/i40e_registers.h"
#include "pmd/bar/ice_registers.h"

namespace rdmascope::pmd::bar {
namespace {

constexpr std::uint16_t kIntel = 0x8086;

template <std::uint16_t... kId>
constexpr std::array kIds{kId...};

constexpr Block kX722RdmaBlock{"RDMA", "irdma", kX722Rdma, Index::i40e_function, 16, true};
constexpr Block kIceRdmaBlock{"RDMA", "irdma", kIceRdma, Index::ice_function, 8, true, true};
constexpr Block kE830CongestionBlock{"CNP and ECN", "irdma", kE830Congestion, Index::ice_function, 8, true, true};
constexpr Block kI40ePortBlock{"port", "i40e", kI40ePort, Index::i40e_port, 4};
constexpr Block kIcePortBlock{"port", "ice", kIcePort, Index::ice_port, 8};

constexpr std::array kX722Blocks{kX722RdmaBlock, kI40ePortBlock};
constexpr std::array kX710Blocks{kI40ePortBlock};
constexpr std::array kE810Blocks{kIceRdmaBlock, kIcePortBlock};
constexpr std::array kE830Blocks{kIceRdmaBlock, kE830CongestionBlock, kIcePortBlock};
constexpr std::array kE1000Blocks{Block{"port", "e1000", kE1000}};
constexpr std::array kE1000eBlocks{Block{"port", "e1000e", kE1000e}};

/// GLGEN_RSTAT: the device's state, then two bits each that count core, global and firmware resets.
constexpr StatusRegister kResetStatus{.offset = 0xB8188, .resetting = 0x3, .reset_count = 0x3F0};
/// STATUS. A reset needs no sign here: it only clears what a read would have cleared.
constexpr StatusRegister kGigabitStatus{.offset = 0x8};
/// A gigabit port has no microbursts to show, and its emulations pay an exit from the guest for each register.
constexpr Nanos kGigabitPeriod = 10 * kMillisecond;

// Physical functions only: a virtual function has an id of its own, and none of these registers.
constexpr auto kFamilies = std::to_array<Family>({
    {"X722", "i40e", kIntel, kIds<0x37CE, 0x37CF, 0x37D0, 0x37D1, 0x37D2, 0x37D3, 0x0DDA>, kX722Blocks, kResetStatus},
    {"X710", "i40e", kIntel,
     kIds<0x1572, 0x1580, 0x1581, 0x1583, 0x1584, 0x1585, 0x1586, 0x1587, 0x1588, 0x1589, 0x158A, 0x158B, 0x15FF,
          0x104E, 0x104F, 0x101F, 0x0DD2, 0x0CF8, 0x0D58>,
     kX710Blocks, kResetStatus},
    {"emulated X710", "i40e", kIntel, kIds<0x1574>, kX710Blocks, kResetStatus, Access::halves},
    {"E810", "ice", kIntel, kIds<0x1591, 0x1592, 0x1593, 0x1599, 0x159A, 0x159B>, kE810Blocks, kResetStatus},
    {"E822", "ice", kIntel, kIds<0x1888, 0x1890, 0x1891, 0x1892, 0x1893, 0x1894, 0x1897, 0x1898, 0x1899, 0x189A>,
     kE810Blocks, kResetStatus},
    {"E823", "ice", kIntel, kIds<0x124C, 0x124D, 0x124E, 0x124F, 0x151D, 0x188A, 0x188B, 0x188C, 0x188D, 0x188E>,
     kE810Blocks, kResetStatus},
    {"E825", "ice", kIntel, kIds<0x579C, 0x579D, 0x579E, 0x579F>, kE810Blocks, kResetStatus},
    {"E830", "ice", kIntel, kIds<0x12D1, 0x12D2, 0x12D3, 0x12D4, 0x12D5, 0x12D8, 0x12DA, 0x12DC, 0x12DD, 0x12DE>,
     kE830Blocks, kResetStatus},
    {"E835", "ice", kIntel, kIds<0x1248, 0x1249, 0x124A, 0x1261, 0x1262, 0x1263, 0x1265, 0x1266, 0x1267>, kE830Blocks,
     kResetStatus},
    {"82540EM", "e1000", kIntel, kIds<0x100E>, kE1000Blocks, kGigabitStatus, Access::draining, kGigabitPeriod},
    {"82574L", "e1000e", kIntel, kIds<0x10D3>, kE1000eBlocks, kGigabitStatus, Access::draining, kGigabitPeriod},
});

}  // namespace

std::size_t Family::extent() const {
  std::size_t end = status.offset + sizeof(std::uint32_t);
  for (const Block& block : blocks) {
    for (const Register& row : block.registers) {
      end = std::max<std::size_t>(end, row.offset + (block.copies - 1) * row.stride + row.size());
    }
  }
  return end;
}

std::span<const Family> families() { return kFamilies; }

const Family* find_family(PciId id, std::span<const Family> among) {
  for (const Family& family : among) {
    if (family.vendor_id == id.vendor && std::ranges::count(family.device_ids, id.device) != 0) return &family;
  }
  return nullptr;
}

}  // namespace rdmascope::pmd::bar
