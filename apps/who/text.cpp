#include <fmt/format.h>

#include <algorithm>

#include "apps/explain/owner_text.h"
#include "apps/explain/words.h"
#include "apps/who/who.h"
#include "engine/base/quantity.h"
#include "engine/base/text.h"

namespace rdmascope::who {
namespace {

using owners::Share;
using owners::Usage;
using Cells = std::vector<std::string>;

/// The first `texts` columns and the last go to the left. A column that only its heading fills is left out.
std::string table(const std::vector<Cells>& rows, std::size_t texts) {
  std::vector<std::size_t> widths(rows.front().size());
  for (std::size_t column = 0; column < widths.size(); ++column) {
    if (std::all_of(rows.begin() + 1, rows.end(), [&](const Cells& row) { return row[column].empty(); })) continue;
    for (const Cells& row : rows) widths[column] = std::max(widths[column], printable(row[column]).size());
  }
  std::string text;
  for (const Cells& row : rows) {
    std::string line;
    for (std::size_t column = 0; column < widths.size(); ++column) {
      const bool left = column < texts || column + 1 == widths.size();
      if (widths[column] == 0) continue;
      line += fmt::format(fmt::runtime(left ? "  {:<{}}" : "  {:>{}}"), printable(row[column]), widths[column]);
    }
    text += line.erase(line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

std::string number(std::optional<std::uint64_t> count) {
  return count ? explain::with_commas(static_cast<double>(*count)) : "?";
}

std::string packets(std::optional<std::uint64_t> count, const Share& share) {
  return (count && share.lower_bound() ? ">=" : "") + number(count);
}

std::string errors(const std::optional<owners::Errors>& counted) {
  return counted ? explain::errors_in_words(*counted) : "";
}

std::string part(const Usage& port, std::uint64_t count) {
  return port.part(count) ? explain::percent(*port.part(count)) : "";
}

const std::string& pod_of(const Process& process) { return process.pod_name.empty() ? process.pod : process.pod_name; }

std::string port_text(const Usage& port) {
  std::string text =
      fmt::format("{}/{}{}: {} packets out and {} in, over {}. {}, read up to {} earlier.\n", printable(port.device),
                  port.port, port.simulated ? " (SIMULATED)" : "", number(port.tx_packets), number(port.rx_packets),
                  format_duration(port.length()), explain::plural(port.qps, "QP"), format_duration(port.stale_ns));
  if (port.qps == 0) text.erase(text.rfind(", read")).append(".\n");
  std::vector<Cells> rows{{"PID", "COMMAND", "JOB", "POD", "QPS", "TX PACKETS", "RX PACKETS", "SHARE", "ERRORS"}};
  for (const Share& share : port.shares) {
    const Process& process = share.process;
    rows.push_back({process.pid != 0 ? std::to_string(process.pid) : "-",
                    process.command.empty() ? "(hidden)" : process.command, process.job, pod_of(process),
                    number(share.qps), packets(share.tx_packets, share), packets(share.rx_packets, share),
                    share.tx_packets ? part(port, share.packets()) : "", errors(share.errors)});
  }
  if (port.unattributed().value_or(0) != 0 || port.other_errors) {
    rows.push_back({"-", "(unattributed)", "", "", "", "", "", part(port, port.unattributed().value_or(0)),
                    errors(port.other_errors)});
  }
  return text + (rows.size() > 1 ? table(rows, 4) : "") + "\n";
}

std::string totals_text(const std::vector<Usage>& ports) {
  std::vector<Cells> rows{{"OWNER", "PROCESSES", "QPS", "TX PACKETS", "RX PACKETS", "ERRORS"}};
  for (const owners::Grouping by : {owners::Grouping::job, owners::Grouping::pod}) {
    for (const Share& sum : totals_by(ports, by)) {
      rows.push_back({by == owners::Grouping::job ? "job " + sum.process.job : "pod " + pod_of(sum.process),
                      number(sum.processes), number(sum.qps), packets(sum.tx_packets, sum),
                      packets(sum.rx_packets, sum), errors(sum.errors)});
    }
  }
  return rows.size() > 1 ? "Jobs and pods, on all ports:\n" + table(rows, 1) + "\n" : "";
}

template <class Test>
bool any_share(const Usage& port, Test test) {
  return std::ranges::any_of(port.shares, test);
}

struct Note {
  bool (*applies)(const Usage&);
  std::string_view text;
};

constexpr Note kNotes[] = {
    {[](const Usage& port) { return port.unattributed().value_or(0) != 0; },
     "Unattributed: acknowledgements, CNPs, packets sent again, and QPs made through DEVX (UCX, GPU-driven)."},
    {[](const Usage& port) { return any_share(port, [](const Share& one) { return one.possible_wraps != 0; }); },
     ">=: a QP's 24-bit sequence number could have wrapped between two reads. A larger --firmware-share reads sooner."},
    {[](const Usage& port) { return any_share(port, [](const Share& one) { return one.qp_changes != 0; }); },
     ">=: QPs were connected, reset or destroyed, and are counted only from their first read to their last."},
    {[](const Usage& port) { return any_share(port, [](const Share& one) { return one.uncounted_qps != 0; }); },
     ">= or ?: UD QPs number only what they send; raw and DC QPs number nothing."},
    {[](const Usage& port) {
       return any_share(port, [](const Share& one) { return !one.tx_packets && one.uncounted_qps == 0; });
     },
     "?: no sequence number has moved, and this driver is not known to report them."},
    {[](const Usage& port) { return !port.tx_packets; },
     "?: a port's own packets could not be read, so its unattributed part is unknown."},
    {[](const Usage& port) { return port.shows_reads(); },
     "RDMA READs are in use: their data counts as TX of the process that asks for it, and as RX of its peer."},
    {[](const Usage& port) { return any_share(port, [](const Share& one) { return one.process.command.empty(); }); },
     "Hidden: processes that have ended, or that this PID namespace or /proc does not show. Run on the host, as root."},
    {[](const Usage& port) { return port.unlisted_qps != 0; },
     "The kernel's list of QPs was cut short by a failed query, so some are missing; see dmesg."},
    {[](const Usage& port) { return port.stale_ns > port.length() / 2 && port.stale_ns > 2 * kSecond; },
     "QPs are read seldom, to stay within the firmware budget. A longer --duration gives better shares."},
};

}  // namespace

std::string to_text(const std::vector<Usage>& ports) {
  std::string text;
  for (const Usage& port : ports) text += port_text(port);
  text += totals_text(ports);
  for (const Note& note : kNotes) {
    if (std::ranges::any_of(ports, note.applies)) text.append(note.text) += '\n';
  }
  if (text.ends_with("\n\n")) text.pop_back();
  return text;
}

}  // namespace rdmascope::who
