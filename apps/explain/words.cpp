#include "apps/explain/words.h"

#include <fmt/core.h>

#include <ctime>

#include "engine/base/quantity.h"
#include "engine/base/text.h"

namespace rdmascope::explain {
namespace {

constexpr std::size_t kMostNamed = 3;

struct SignalWords {
  rate::Signal signal;
  std::string_view words;  ///< Its first word that ends in s is a regular plural.
};

constexpr auto kSignalWords = [] {
  using enum rate::Signal;
  return std::to_array<SignalWords>({
      {rx_bytes, "received"},
      {tx_bytes, "sent"},
      {rx_packets, "packets received"},
      {tx_packets, "packets sent"},
      {wire_rx_bytes, "received on the link"},
      {wire_tx_bytes, "sent on the link"},
      {ecn_marked_rx, "ECN marks received"},
      {cnp_sent, "CNPs sent"},
      {cnp_handled, "CNPs handled"},
      {cnp_ignored, "CNPs ignored"},
      {pause_tx, "pause frames sent"},
      {pause_tx_duration, "pausing the switch"},
      {pause_rx, "pause frames received"},
      {pause_rx_duration, "paused by the switch"},
      {xmit_wait, "ticks waiting for credits"},
      {out_of_buffer, "out-of-buffer drops"},
      {rnr_nak_rx, "RNR NAKs received"},
      {rnr_retry_exceeded, "requests failed after RNR NAKs"},
      {out_of_sequence, "packets out of sequence"},
      {seq_nak_rx, "sequence NAKs received"},
      {implied_nak, "implied NAKs"},
      {ack_timeout, "ACK timeouts"},
      {retransmit, "retransmits"},
      {duplicate_request, "duplicate requests"},
      {retry_exceeded, "requests failed after retries"},
      {remote_unresponsive, "times that a peer stopped answering"},
      {rx_discard, "packets discarded on arrival"},
      {tx_discard, "packets discarded unsent"},
      {rx_congestion_discard, "packets dropped as the buffer filled"},
      {buffer_overrun, "buffer overruns"},
      {vl15_drop, "management packets dropped"},
      {rx_error, "damaged packets"},
      {icrc_error, "ICRC errors"},
      {symbol_error, "symbol errors"},
      {fec_uncorrectable, "uncorrectable FEC blocks"},
      {link_recovery, "link retrains"},
      {link_down, "times that the link went down"},
      {pause_storm_error, "pause storms"},
      {fec_corrected, "corrected FEC blocks"},
  });
}();
static_assert(std::ranges::equal(kSignalWords, rate::kSignals, {}, &SignalWords::signal, &rate::SignalDef::signal));

}  // namespace

std::string with_commas(double count) {
  std::string digits = fmt::format("{:.0f}", count);
  for (std::size_t at = digits.size(); at > 3; at -= 3) digits.insert(at - 3, ",");
  return digits;
}

std::string plural(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", with_commas(static_cast<double>(count)), noun, count == 1 ? "" : "s");
}

std::string format_bps(double bps) { return format_si(bps, "b/s"); }

std::string percent(double share) {
  return share >= 0.1 ? fmt::format("{:.0f}%", 100 * share) : fmt::format("{:.2g}%", 100 * share);
}

std::string format_time(Nanos unix_ns) {
  const Nanos within = (unix_ns % kSecond + kSecond) % kSecond;
  const std::time_t seconds = (unix_ns - within) / kSecond;
  std::tm local{};
  ::localtime_r(&seconds, &local);
  return fmt::format("{:04}-{:02}-{:02} {:02}:{:02}:{:02}.{:06} {}", local.tm_year + 1900, local.tm_mon + 1,
                     local.tm_mday, local.tm_hour, local.tm_min, local.tm_sec, within / kMicrosecond, local.tm_zone);
}

std::string listed(std::span<const std::string> items, std::string_view last) {
  if (items.size() < 2) return join(items);
  return fmt::format("{} {} {}", join(items.first(items.size() - 1)), last, items.back());
}

std::string some_of(std::vector<std::string> items) {
  if (items.size() > kMostNamed + 1) {
    const std::size_t more = items.size() - kMostNamed;
    items.resize(kMostNamed);
    items.push_back(with_commas(static_cast<double>(more)) + " more");
  }
  return listed(items);
}

std::string either(std::span<const analysis::Cause> causes) {
  std::vector<std::string> names;
  for (const analysis::Cause cause : causes) names.emplace_back(to_string(cause));
  return listed(names, "or");
}

std::string port_label(const rate::PortInfo& port) {
  return port.host.empty() ? port.name : port.host + " " + port.name;
}

std::string_view words_of(rate::Signal signal) { return kSignalWords[index_of(signal)].words; }

std::string amount_in_words(rate::Signal signal, double amount) {
  const bool time = definition(signal).unit == Unit::seconds;
  const std::string number = time ? format_duration(rate::to_nanos(amount)) : with_commas(amount);
  std::string words(words_of(signal));
  if (const std::size_t ending = (words + ' ').find("s "); number == "1" && ending != std::string::npos) {
    words.erase(ending, 1);
  }
  return number + " " + words;
}

}  // namespace rdmascope::explain
