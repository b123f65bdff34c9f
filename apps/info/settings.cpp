#include "apps/info/settings.h"

#include <algorithm>

#include "apps/explain/health_text.h"
#include "apps/explain/layout.h"
#include "engine/base/text.h"

namespace rdmascope::info {

SettingsHistory::SettingsHistory(const PortEntry& port) {
  std::vector<capture::PortSettings> notes = port.settings;
  std::ranges::stable_sort(notes, {}, &capture::PortSettings::time_ns);
  for (const capture::PortSettings& note : notes) {
    for (const auto& [key, value] : note.settings) {
      std::string& known = latest.try_emplace(key, value).first->second;
      if (known != value) changes.push_back({note.time_ns, key, std::exchange(known, value), value});
    }
  }
  // Captures of 0.1 have no such notes, but their streams name the firmware and the DCQCN settings.
  for (const auto& [name, stream] : port.streams) latest.merge(settings_of(stream.schema));
}

std::string SettingsHistory::text() const {
  std::vector<std::string> general;
  std::vector<std::string> dcqcn;
  for (const auto& [key, value] : latest) {
    if (topic_of_setting(key) == SettingTopic::dcqcn) {
      dcqcn.push_back(key.substr(key.find('.') + 1) + "=" + value);
    } else if (key != "driver" && key != "rate_mbps") {  // The port's own line has these.
      general.push_back(std::string(key).append("=").append(value));
    }
  }
  std::string lines = general.empty() ? "" : explain::paragraph("    settings: ", join(general, " "));
  if (!dcqcn.empty()) lines += explain::paragraph("    DCQCN: ", join(dcqcn, " "));
  for (const rate::SettingChange& change : changes)
    lines += explain::paragraph("    changed: ", explain::change_in_words(change));
  return lines;
}

}  // namespace rdmascope::info
