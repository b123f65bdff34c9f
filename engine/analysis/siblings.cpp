#include "engine/analysis/siblings.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "engine/analysis/health.h"

namespace rdmascope::analysis {
namespace {

using Siblings = std::vector<const PortInfo*>;

constexpr std::size_t kFewestVoters = 3;

bool is_compared(const std::string& key) {
  const auto topic = topic_of_setting(key);
  return topic >= SettingTopic::rate && topic <= SettingTopic::dcqcn;
}

bool is_faster(const std::string& rate, const std::string& other) {
  const auto number = [](const std::string& text) { return setting_number({{"", text}}, ""); };
  return number(rate) > number(other);
}

/// How many ports have each value of one setting. A port that lacks the setting has no vote.
class Vote {
 public:
  void add(const std::string& value) {
    ++voters_;
    const std::size_t count = ++counts_[value];
    if (count > leader_count_) std::tie(leader_, leader_count_) = std::tie(value, count);
  }

  [[nodiscard]] bool unanimous() const { return counts_.size() < 2; }
  /// Whether at least two in three agree.
  [[nodiscard]] bool decides() const { return voters_ >= kFewestVoters && 3 * leader_count_ >= 2 * voters_; }
  /// A fault only slows a link, so fewer must agree on a rate: half, if theirs is the highest and the commonest.
  [[nodiscard]] bool decides(const std::string& key) const {
    const auto trails = [&](const auto& other) {
      return other.first == leader_ || (other.second < leader_count_ && is_faster(leader_, other.first));
    };
    return decides() || (key == "rate_mbps" && 2 * leader_count_ >= voters_ && voters_ >= kFewestVoters &&
                         std::ranges::all_of(counts_, trails));
  }
  [[nodiscard]] const std::string& leader() const { return leader_; }

  [[nodiscard]] Difference difference(const std::string& key, const std::string& value, Difference::Among among) const {
    return {key,
            value,
            leader_,
            leader_count_,
            voters_,
            among,
            among == Difference::Among::rails ? decides(key) : decides()};
  }

 private:
  std::map<std::string, std::size_t> counts_;
  std::size_t voters_ = 0;
  std::string leader_;
  std::size_t leader_count_ = 0;
};

/// What the ports of one identity have voted on one setting.
struct Votes {
  std::map<std::string, Vote> rails;  ///< By host.
  std::map<std::string, Vote> hosts;  ///< By the port's name.
  std::map<std::string, Vote> rest;   ///< Likewise, without those that are odd among their host's rails.

  /// The other hosts' ports of the same name know best what this one is for: a storage port is unlike its host's
  /// rails, and like the other hosts' storage ports.
  [[nodiscard]] std::optional<Difference> difference(const PortInfo& port, const std::string& key) {
    const bool decided = hosts[port.name].decides();
    const bool by_rails = !decided && !rails[port.host].unanimous();
    const Vote& vote = decided ? hosts[port.name] : by_rails ? rails[port.host] : rest[port.name];
    const std::string& value = port.settings.at(key);
    if (vote.unanimous()) return std::nullopt;
    const Difference found =
        vote.difference(key, value, by_rails ? Difference::Among::rails : Difference::Among::hosts);
    return found.odd && value == vote.leader() ? std::nullopt : std::optional(found);
  }
};

bool is_rate(const Difference& difference) { return difference.setting == "rate_mbps"; }

/// In how many separate ways a port is set up differently. On mlx5, trust follows from the DSCP mapping.
std::size_t setups_in(const std::vector<Difference>& differences) {
  std::set<std::optional<SettingTopic>> topics;
  for (const Difference& one : differences) {
    if (!is_rate(one)) topics.insert(one.setting == "trust" ? SettingTopic::dscp : topic_of_setting(one.setting));
  }
  return topics.size();
}

/// Rails that share another rate and other settings are more likely a second network than faults. So is a single one
/// that has another rate and is set up differently in several ways. Firmware says nothing of a port's network.
void excuse_second_networks(std::map<const PortInfo*, std::vector<Difference>>& differences) {
  std::map<std::pair<std::string, std::vector<Difference>>, Siblings> alike;
  for (auto [port, own] : differences) {
    std::erase_if(own, [](const Difference& one) { return one.setting == "fw_ver"; });
    const bool of_rails = std::ranges::count(own, Difference::Among::hosts, &Difference::among) == 0;
    if (of_rails && std::ranges::any_of(own, is_rate)) alike[{port->host, own}].push_back(port);
  }
  for (const auto& [key, ports] : alike) {
    if (setups_in(key.second) < (ports.size() == 1 ? 2 : 1)) continue;
    for (const PortInfo* port : ports) {
      for (Difference& difference : differences[port]) difference.odd = false;
    }
  }
}

/// Ports of one host that are odd in the same way are one finding. So are all that split over the same settings.
class SiblingFindings {
 public:
  void add(const PortInfo& port, Cause kind, bool odd, std::vector<Difference> differences) {
    if (differences.empty()) return;
    std::vector<std::string> key{odd ? port.host : ""};
    for (const Difference& one : differences) key.insert(key.end(), {one.setting, odd ? one.value : ""});
    Finding& finding =
        findings_.try_emplace({odd, key}, Finding{kind, odd ? Severity::warning : Severity::info}).first->second;
    // The first port's differences are the evidence, and one that has the usual value shows none.
    const auto shows = [](const std::vector<Difference>& own) { return own.front().value != own.front().usual; };
    const bool leads = finding.ports.empty() || (shows(differences) && !shows(finding.differences));
    finding.ports.insert(leads ? finding.ports.begin() : finding.ports.end(), port.id);
    if (leads) finding.differences = std::move(differences);
  }

  [[nodiscard]] std::vector<Finding> take() {
    std::vector<Finding> all;
    for (auto& [key, finding] : findings_) all.push_back(std::move(finding));
    std::ranges::stable_sort(all, {}, [](const Finding& one) { return one.ports.front(); });
    return all;
  }

 private:
  std::map<std::pair<bool, std::vector<std::string>>, Finding> findings_;
};

void compare_alike(const Siblings& ports, SiblingFindings& findings) {
  const auto each_setting = [&](auto visit) {
    for (const PortInfo* port : ports) {
      for (const auto& [key, value] : port->settings) {
        if (is_compared(key)) visit(*port, key, value);
      }
    }
  };
  std::map<std::string, Votes> votes;
  each_setting([&](const PortInfo& port, const std::string& key, const std::string& value) {
    votes[key].rails[port.host].add(value);
    votes[key].hosts[port.name].add(value);
  });
  each_setting([&](const PortInfo& port, const std::string& key, const std::string& value) {
    const Vote& rails = votes[key].rails[port.host];
    if (!rails.decides(key) || value == rails.leader()) votes[key].rest[port.name].add(value);
  });
  std::map<const PortInfo*, std::vector<Difference>> differences;
  each_setting([&](const PortInfo& port, const std::string& key, const std::string& /*value*/) {
    if (const auto found = votes[key].difference(port, key)) differences[&port].push_back(*found);
  });
  excuse_second_networks(differences);
  for (const PortInfo* port : ports) {
    for (const bool odd : {true, false}) {
      std::vector<Difference> rates;
      std::vector<Difference> settings;
      for (const Difference& one : differences[port]) {
        if (one.odd != odd || (is_rate(one) && odd && is_faster(one.value, one.usual))) continue;
        (is_rate(one) ? rates : settings).push_back(one);
      }
      findings.add(*port, Cause::link_degraded, odd, std::move(rates));
      findings.add(*port, Cause::config_mismatch, odd, std::move(settings));
    }
  }
}

}  // namespace

std::string sibling_key(const PortInfo& port) {
  const Settings& settings = port.settings;
  const bool known = settings.contains("hca_type") || settings.contains("board_id") || settings.contains("pci_id");
  const bool active = port.state == rate::LinkState::active || port.state == rate::LinkState::unknown;
  if (!active || !port.port || settings.contains("function") || lacks_members(port)) return "";
  std::string key(to_string(port.link_layer));
  if (!known) key.append("\n").append(port.name);
  for (const auto& [name, value] : settings) {
    if (topic_of_setting(name) == SettingTopic::identity) key.append("\n").append(name).append("=").append(value);
  }
  return key;
}

std::vector<Finding> compare_siblings(std::span<const PortInfo* const> ports) {
  std::map<std::string, Siblings> groups;
  for (const PortInfo* port : ports) groups[sibling_key(*port)].push_back(port);
  groups.erase("");
  std::vector<Finding> all;
  for (const auto& [key, siblings] : groups) {
    SiblingFindings findings;
    compare_alike(siblings, findings);
    std::ranges::move(findings.take(), std::back_inserter(all));
  }
  return all;
}

std::vector<Finding> compare_siblings(const Report& report) {
  Siblings ports;
  for (const PortSummary& port : report.ports) ports.push_back(&port.info);
  return compare_siblings(ports);
}

}  // namespace rdmascope::analysis
