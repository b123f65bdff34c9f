#include "pmd/bar/pci_function.h"

#include <fcntl.h>
#include <linux/pci_regs.h>
#include <unistd.h>

#include <algorithm>

#include "engine/base/fd.h"
#include "engine/base/text.h"
#include "pmd/sysfs/files.h"

namespace rdmascope::pmd::bar {
namespace {

/// The configuration space up to its command register. Empty if it cannot be read.
std::string config_header(const std::string& path) {
  const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  std::string bytes(PCI_COMMAND + sizeof(std::uint16_t), '\0');
  return file && ::read(file.get(), bytes.data(), bytes.size()) == std::ssize(bytes) ? bytes : std::string();
}

std::optional<std::uint16_t> parse_id(std::string_view text) {
  const auto id = parse_unsigned(text.starts_with("0x") ? text.substr(2) : text, 16);
  return id && *id <= UINT16_MAX ? std::optional<std::uint16_t>(*id) : std::nullopt;
}

}  // namespace

bool PciFunction::has(std::string_view name) const { return ::access(path(name).c_str(), F_OK) == 0; }

std::string PciFunction::attribute(std::string_view name) const { return sysfs::read_attribute(path(name)); }

std::optional<PciId> PciFunction::id() const {
  const auto vendor = parse_id(attribute("vendor"));
  const auto device = parse_id(attribute("device"));
  return vendor && device ? std::optional(PciId{*vendor, *device}) : std::nullopt;
}

std::string PciFunction::driver() const {
  const std::string name = sysfs::link_name(path("driver"));
  return name.empty() && has("driver") ? "its driver" : name;
}

std::vector<std::string> PciFunction::netdevs() const {
  std::vector<std::string> names = sysfs::list_directory(path("net"));
  // A representor's name is its function's with a suffix.
  std::ranges::stable_sort(names, {}, &std::string::size);
  return names;
}

std::string PciFunction::obstacle() const {
  // Asked first, because reading the configuration space can wake the device.
  const std::string power = attribute("power_state");
  if (power.starts_with('D') && power != "D0") {
    return "the device is asleep (" + power + "); bring its link up, or write 'on' to " + path("power/control");
  }
  if (attribute("power/runtime_status") == "suspended") {
    return "the device is suspended; bring its link up, or write 'on' to " + path("power/control");
  }
  const std::string config = config_header(path("config"));
  if (config.empty()) return "";
  if (config.starts_with("\xFF\xFF")) return "the device does not answer on the PCI bus";
  if ((config[PCI_COMMAND] & PCI_COMMAND_MEMORY) == 0) {
    return "the device's memory decoding is off; bind its driver, or write 1 to " + path("enable");
  }
  return "";
}

}  // namespace rdmascope::pmd::bar
