#include "apps/explain/owner_text.h"

#include <fmt/core.h>

#include "apps/explain/report_json.h"
#include "apps/explain/words.h"
#include "engine/base/quantity.h"
#include "engine/base/text.h"

namespace rdmascope::explain {
namespace {

const owners::Usage* usage_around(const analysis::Episode& episode) {
  return episode.owners && *episode.owners ? &**episode.owners : nullptr;
}

}  // namespace

std::string owner_name(const owners::Share& share) {
  const Process& process = share.process;
  if (share.processes == 0) return "other owners";
  if (!process.job.empty()) return fmt::format("job {} ({})", process.job, process.command);
  if (!process.pod.empty()) {
    return fmt::format("pod {} ({})", process.pod_name.empty() ? process.pod : process.pod_name, process.command);
  }
  if (process.pid == 0) return process.command.empty() ? "hidden processes" : process.command;
  if (process.command.empty()) return fmt::format("pid {}", process.pid);
  return fmt::format("{} (pid {})", process.command, process.pid);
}

std::string owner_part(const owners::Share& share, const owners::Usage& usage) {
  if (!share.tx_packets && !share.rx_packets) return "?";
  const std::optional<double> part = usage.part(share.packets());
  return (share.possible_wraps != 0 ? "at least " : "") + (part ? percent(*part) : plural(share.packets(), "packet"));
}

std::string errors_in_words(const owners::Errors& errors) {
  std::vector<std::string> counts;
  for (const auto& [role, count] : errors) {
    if (count != 0) counts.push_back(with_commas(static_cast<double>(count)) + " " + role);
  }
  return counts.empty() ? "none" : join(counts);
}

std::string owners_in_brief(const owners::Usage& usage, std::span<const owners::Share> shares) {
  std::vector<std::string> parts;
  for (const owners::Share& share : shares) {
    if (share.packets() == 0) continue;
    parts.push_back(owner_name(share) + " " + owner_part(share, usage));
    if (share.errors && errors_in_words(*share.errors) != "none")
      parts.back() += " (" + errors_in_words(*share.errors) + ")";
  }
  const std::uint64_t rest = usage.unattributed().value_or(0);
  if (rest != 0) parts.push_back("unattributed " + percent(*usage.part(rest)));
  return join(parts);
}

std::string owners_in_words(const analysis::Episode& episode) {
  constexpr Nanos kWorthMentioning = kSecond / 2;
  const owners::Usage* usage = usage_around(episode);
  const std::string brief = usage != nullptr ? owners_in_brief(*usage, usage->shares) : "";
  if (brief.empty()) return "";
  const bool holds = usage->from_ns <= episode.start_ns && usage->to_ns >= episode.end_ns;
  const bool stale = usage->stale_ns > kWorthMentioning;
  return fmt::format("The port's packets in {} {}{}: {}.", format_duration(usage->length()),
                     holds ? "around it" : "that cover a part of it",
                     stale ? ", from readings up to " + format_duration(usage->stale_ns) + " old" : "", brief);
}

json::Json owners_json(const analysis::Episode& episode) {
  const owners::Usage* usage = usage_around(episode);
  if (usage == nullptr) return {};
  const auto share_json = [&](const owners::Share& share) {
    const bool one = share.processes == 1 && share.process.pid != 0;
    return json::Json{{"name", owner_name(share)},
                      {"pid", one ? json::Json(share.process.pid) : json::Json()},
                      {"command", json::known(share.process.command)},
                      {"job", json::known(share.process.job)},
                      {"pod", json::known(share.process.pod)},
                      {"tx_packets", share.tx_packets},
                      {"rx_packets", share.rx_packets},
                      {"lower_bound", share.lower_bound()}};
  };
  return json::Json{{"start_ns", usage->from_ns},
                    {"end_ns", usage->to_ns},
                    {"stale_ns", usage->stale_ns},
                    {"shares", json::array(usage->shares, share_json)},
                    {"unattributed_packets", usage->unattributed()}};
}

}  // namespace rdmascope::explain
