#include "engine/model/settings.h"

#include <array>
#include <charconv>
#include <cmath>

namespace rdmascope {
namespace {

struct SettingKey {
  std::string_view key;  ///< One that ends in a dot stands for all that begin so.
  SettingTopic topic;
};

constexpr auto kSettingKeys = std::to_array<SettingKey>({
    {"driver", SettingTopic::identity},
    {"hca_type", SettingTopic::identity},
    {"board_id", SettingTopic::identity},
    {"pci_id", SettingTopic::identity},
    {"function", SettingTopic::identity},
    {"bond_members", SettingTopic::identity},
    {"rate_mbps", SettingTopic::rate},
    {"fw_ver", SettingTopic::firmware},
    {"mtu", SettingTopic::mtu},
    {"pfc", SettingTopic::pfc},
    {"global_pause", SettingTopic::pfc},
    {"trust", SettingTopic::trust},
    {"dscp", SettingTopic::dscp},
    {"dcqcn.", SettingTopic::dcqcn},
    {"fec", SettingTopic::fec},
    {"bond_members_down", SettingTopic::bond},
    {"pcie.", SettingTopic::pcie},
    {"temperature_limit.", SettingTopic::temperature_limit},
});

/// A port has about 40. A file may claim any number, which every port and finding would then copy.
constexpr std::size_t kMostSettings = 128;
constexpr std::size_t kLongestSetting = 512;

}  // namespace

std::optional<SettingTopic> topic_of_setting(std::string_view key) {
  // Keys go into JSON as they are.
  if (key.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_.") != std::string_view::npos) return std::nullopt;
  for (const auto& [known, topic] : kSettingKeys) {
    if (known.ends_with('.') ? key.starts_with(known) : key == known) return topic;
  }
  return std::nullopt;
}

Settings settings_of(const Schema& stream) {
  Settings settings;
  if (stream.scope == Scope::remote || counts_queues(stream.scope)) return settings;
  for (const auto& [key, value] : stream.metadata) {
    const bool fits = settings.size() < kMostSettings && key.size() + value.size() <= kLongestSetting;
    if (fits && topic_of_setting(key)) settings.emplace(key, value);
  }
  if (!stream.driver.empty()) settings["driver"] = stream.driver;
  // A link that is down shows a rate that means nothing.
  if (stream.rate_bps != 0 && !setting_text(stream.metadata, "state").starts_with("1:")) {
    settings["rate_mbps"] = std::to_string(stream.rate_bps / 1'000'000);
  }
  return settings;
}

std::string setting_text(const Settings& settings, const std::string& key) {
  const auto found = settings.find(key);
  return found == settings.end() ? "" : found->second;
}

std::optional<double> setting_number(const Settings& settings, const std::string& key) {
  const std::string text = setting_text(settings, key);
  double number = 0;
  const bool whole = std::from_chars(text.data(), text.data() + text.size(), number).ptr == text.data() + text.size();
  return whole && number > 0 && std::isfinite(number) ? std::optional(number) : std::nullopt;
}

std::optional<PcieLink> PcieLink::from(const Settings& settings, Of which) {
  const std::string prefix = which == Of::now ? "pcie." : which == Of::card ? "pcie.max_" : "pcie.slot_";
  const auto speed = setting_number(settings, prefix + "speed");
  const auto width = setting_number(settings, prefix + "width");
  return speed && width ? std::optional(PcieLink{*speed, *width}) : std::nullopt;
}

double PcieLink::payload_bps() const {
  constexpr double kAfterHeaders = 0.87;  // With payloads of 256 bytes.
  return gigatransfers * 1e9 * lanes * (gigatransfers < 8 ? 0.8 : 128.0 / 130) * kAfterHeaders;
}

}  // namespace rdmascope
