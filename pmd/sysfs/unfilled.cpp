#include "pmd/sysfs/unfilled.h"

#include <algorithm>
#include <array>
#include <limits>

#include "engine/base/text.h"

namespace rdmascope::pmd::sysfs {
namespace {

// bnxt_re's extended statistics, under their older and newer names. Until Linux 7.3 the chip's generation decides
// whether they are shown, but they are queried only with a firmware capability, and on Thor only for a physical
// function.
constexpr auto kExtendedTraffic = std::to_array<std::string_view>(
    {"rx_roce_only_bytes", "tx_roce_only_bytes", "rx_roce_only_pkts", "tx_roce_only_pkts"});
constexpr auto kExtendedOthers = std::to_array<std::string_view>(
    {"rx_roce_good_bytes", "rx_roce_good_pkts",  "rx_ecn_marked_pkts", "np_ecn_marked_roce_packets",
     "tx_cnp_pkts",        "np_cnp_pkts",        "np_cnp_sent",        "rx_cnp_pkts",
     "rp_cnp_handled",     "rx_out_of_buffer",   "out_of_buffer",      "tx_atomic_req",
     "tx_read_req",        "tx_read_resp",       "tx_write_req",       "tx_send_req",
     "rx_atomic_req",      "rx_atomic_requests", "rx_read_req",        "rx_read_requests",
     "rx_read_resp",       "rx_write_req",       "rx_write_requests",  "rx_send_req"});
constexpr auto kAlwaysFilledTraffic = std::to_array<std::string_view>({"rx_bytes", "tx_bytes", "rx_pkts", "tx_pkts"});
/// Behind the counters that are always filled, and still ahead of the netdev's.
constexpr std::uint8_t kUnprovenRank = 9;

bool is_among(std::span<const std::string_view> names, const Counter& counter) {
  return std::ranges::find(names, counter.name) != names.end();
}

void drop_if(auto is_unfilled, std::uint32_t port, const std::string& why, std::vector<Counter>& counters,
             Survey& survey) {
  std::vector<std::string> names;
  std::erase_if(counters, [&](const Counter& counter) {
    const bool unfilled = is_unfilled(counter);
    if (unfilled) names.push_back(counter.name);
    return unfilled;
  });
  if (!names.empty())
    survey.refusals.push_back(
        {.port = port, .reason = why + ", so they are left out: " + join(names), .routine = true});
}

void check_bnxt_re(bool virtual_function, std::uint32_t port, const ReadCounter& read, std::vector<Counter>& counters,
                   Survey& survey) {
  const auto extended_traffic = [](const Counter& counter) { return is_among(kExtendedTraffic, counter); };
  const auto extended_and_zero = [&](const Counter& counter) {
    return (extended_traffic(counter) || is_among(kExtendedOthers, counter)) && read(counter.name) == 0U;
  };
  const auto always_filled = [](const Counter& counter) { return is_among(kAlwaysFilledTraffic, counter); };
  const auto any_has_counted = [&](auto in_group) {
    return std::ranges::any_of(counters,
                               [&](const Counter& counter) { return in_group(counter) && read(counter.name) > 0U; });
  };
  if (std::ranges::none_of(counters, extended_traffic)) return;
  // In this order, so that traffic that starts between the two looks is not taken for proof.
  const bool busy = any_has_counted(always_filled);
  if (any_has_counted(extended_traffic)) return;

  survey.outdated = [] { return true; };
  if (busy || virtual_function) {
    drop_if(extended_and_zero, port, "the driver shows extended counters that it has never filled for this function",
            counters, survey);
  }
  for (Counter& counter : counters) {
    if (extended_traffic(counter)) counter.rank = kUnprovenRank;
  }
}

}  // namespace

void drop_unfilled(const Device& device, std::uint32_t port, const ReadCounter& read, std::vector<Counter>& counters,
                   Survey& survey) {
  if (device.driver == "bnxt_re") {
    check_bnxt_re(device.virtual_function, port, read, counters, survey);
  } else if (device.driver == "ionic") {
    const auto all_ones = [&](const Counter& counter) {
      return read(counter.name) == std::numeric_limits<std::uint64_t>::max();
    };
    drop_if(all_ones, port, "the driver gives all-ones for counters whose format it does not know", counters, survey);
  }
}

}  // namespace rdmascope::pmd::sysfs
