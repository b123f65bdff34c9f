#include "pmd/bar/block_index.h"

#include <fmt/core.h>

namespace rdmascope::pmd::bar {
namespace {

constexpr std::uint32_t kI40eFunctionId = 0x9C000;       // PF_FUNC_RID
constexpr std::uint32_t kI40ePciCapabilities = 0xBE4A8;  // GLPCI_CAPSUP
constexpr std::uint32_t kI40eAriEnabled = 1U << 4;
constexpr std::uint32_t kI40ePortNumber = 0x1C0480;  // PFGEN_PORTNUM
constexpr std::uint32_t kIceFunctionId = 0x9E880;    // PF_FUNC_RID
constexpr std::uint32_t kIcePortNumber = 0x1D2400;   // PFGEN_PORTNUM

/// What these NICs answer for an address that is switched off or was never there.
constexpr std::uint32_t kNoRegister = 0xDEADBEEF;

std::uint32_t identity(const Mapping& bar, std::uint32_t offset) {
  const std::uint32_t value = bar.read32(offset);
  if (value == kNoRegister || value == UINT32_MAX) {
    throw Error(fmt::format("the register at {:#x}, which says whose they are, reads {:#x}", offset, value));
  }
  return value;
}

/// Linux asks firmware for the port, and only DPDK's header vouches for the register. Where it agrees with the
/// function's number, as on an ordinary card, each confirms the other.
std::uint32_t ice_port(const Mapping& bar, bool allow_unverified) {
  const std::uint32_t port = identity(bar, kIcePortNumber) & 0x7;
  const std::uint32_t function = identity(bar, kIceFunctionId) & 0x7;
  if (port == function || allow_unverified) return port;
  throw Error(
      fmt::format("function {} says that it serves MAC port {}, in a register that no upstream driver reads; pass "
                  "--allow-unverified to believe it, and compare with `rdmascope doctor`",
                  function, port));
}

std::uint32_t ask(const Mapping& bar, Index index, bool allow_unverified) {
  switch (index) {
    case Index::i40e_function:
      return identity(bar, kI40eFunctionId) &
             ((identity(bar, kI40ePciCapabilities) & kI40eAriEnabled) != 0 ? 0xFF : 0x7);
    case Index::i40e_port:
      return identity(bar, kI40ePortNumber) & 0x3;
    case Index::ice_function:
      return identity(bar, kIceFunctionId) & 0x7;
    case Index::ice_port:
      return ice_port(bar, allow_unverified);
    case Index::none:
      break;
  }
  return 0;
}

}  // namespace

std::uint32_t find_index(const Mapping& bar, const Block& block, bool allow_unverified) {
  const std::uint32_t index = ask(bar, block.index, allow_unverified);
  if (index >= block.copies) {
    throw Error(fmt::format("the function's number is {}, and there are only {} sets of them", index, block.copies));
  }
  for (const Register& row : block.registers) bar.require(row.offset + index * row.stride + row.size());
  // Blocks without an index are the gigabit ones, which a load would clear.
  const Register& first = block.registers.front();
  if (block.index != Index::none && bar.read32(first.offset + index * first.stride) == kNoRegister) {
    throw Error(fmt::format("{} reads {:#x}, so the device has them switched off", first.mnemonic, kNoRegister));
  }
  return index;
}

}  // namespace rdmascope::pmd::bar
