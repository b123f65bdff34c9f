#include "pmd/sysfs/sensors.h"

#include <map>

#include "engine/base/text.h"
#include "engine/model/catalog.h"
#include "pmd/sysfs/file_driver.h"
#include "pmd/sysfs/files.h"

namespace rdmascope::pmd::sysfs {
namespace {

constexpr std::uint32_t kMillidegrees = 1000;

/// By part, "module" or "chip": the start of its files' names, such as "hwmon3/temp2".
using Sensors = std::map<std::string, std::string>;

/// mlx5 labels a sensor with the firmware's name for it, or else by its index, which for modules is 64 or more.
bool is_module(const std::string& label) {
  constexpr std::string_view kNumbered = "sensor";
  return label.starts_with(kNumbered) ? parse_unsigned(label.substr(kNumbered.size())) >= 64U
                                      : label.find("module") != std::string::npos;
}

Sensors find_sensors(const std::string& directory) {
  constexpr std::string_view kInput = "_input";
  Sensors sensors;
  for (const std::string& hwmon : list_directory(directory)) {
    for (const std::string& file : list_directory(directory + hwmon)) {
      if (!file.starts_with("temp") || !file.ends_with(kInput)) continue;
      const std::string stem = hwmon + "/" + file.substr(0, file.size() - kInput.size());
      sensors.try_emplace(is_module(lower_case(read_attribute(directory + stem + "_label"))) ? "module" : "chip", stem);
    }
  }
  return sensors;
}

Metadata read_limits(const std::string& directory, const Sensors& sensors) {
  Metadata limits;
  for (const auto& [part, stem] : sensors) {
    const std::uint64_t degrees = read_number(directory + stem + "_crit").value_or(0) / kMillidegrees;
    // One that was never set reads as 0, or as all ones.
    if (degrees >= 40 && degrees <= 150) limits["temperature_limit." + part] = std::to_string(degrees);
  }
  return limits;
}

}  // namespace

void survey_sensors(const std::string& path, const Device& device, Survey& survey) {
  const auto own =
      std::ranges::find_if(device.ports, [](const Port& port) { return port.kind != PortKind::representor; });
  if (device.virtual_function || own == device.ports.end()) return;
  const std::string directory = path + "/device/hwmon/";
  const Sensors sensors = find_sensors(directory);
  if (sensors.empty()) return;

  Offer offer{.port = own->number,
              .topic = "hwmon",
              .burden = served_by_kernel(directory) ? Burden::firmware : Burden::thread,
              .default_period_ns = kSecond};
  for (const auto& [part, stem] : sensors) {
    const std::string role = part + "_temperature";
    offer.counters.push_back({.name = role,
                              .role = role,
                              .scale = {1, kMillidegrees},
                              .behaviour = Behaviour::gauge,
                              .help = std::string(catalog::find_role(role)->help)});
  }
  offer.open = [directory, sensors](std::span<const Counter> chosen) {
    std::vector<CounterFile> files;
    for (const Counter& counter : chosen)
      files.push_back({sensors.at(counter.name.substr(0, counter.name.find('_'))) + "_input"});
    return std::make_unique<FileDriver>(directory, std::move(files), nullptr);
  };
  survey.settings.push_back({own->number, "temperature_limit", offer.burden,
                             [directory, sensors] { return read_limits(directory, sensors); }});
  survey.offers.push_back(std::move(offer));
}

}  // namespace rdmascope::pmd::sysfs
