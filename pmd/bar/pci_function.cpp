#include "pmd/bar/pci_function.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/pci_regs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <memory>

#include "engine/base/fd.h"
#include "engine/base/text.h"

namespace rdmascope::pmd::bar {
namespace {

std::string first_bytes(const std::string& path, std::size_t count) {
  const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  std::string bytes(count, '\0');
  bytes.resize(file ? std::max<ssize_t>(::read(file.get(), bytes.data(), count), 0) : 0);
  return bytes;
}

std::optional<std::uint16_t> parse_id(std::string_view text) {
  const auto id = parse_unsigned(text.starts_with("0x") ? text.substr(2) : text, 16);
  return id && *id <= UINT16_MAX ? std::optional<std::uint16_t>(*id) : std::nullopt;
}

}  // namespace

bool PciFunction::has(std::string_view name) const { return ::access(path(name).c_str(), F_OK) == 0; }

std::string PciFunction::attribute(std::string_view name) const {
  constexpr std::size_t kLongest = 64;
  return std::string(trim(first_bytes(path(name), kLongest)));
}

std::optional<PciId> PciFunction::id() const {
  const auto vendor = parse_id(attribute("vendor"));
  const auto device = parse_id(attribute("device"));
  return vendor && device ? std::optional(PciId{*vendor, *device}) : std::nullopt;
}

std::string PciFunction::driver() const {
  std::array<char, PATH_MAX> target{};
  const ssize_t length = ::readlink(path("driver").c_str(), target.data(), target.size());
  if (length <= 0) return has("driver") ? "a driver" : "";
  const std::string_view link(target.data(), length);
  return std::string(link.substr(link.rfind('/') + 1));
}

std::vector<std::string> PciFunction::netdevs() const {
  std::vector<std::string> names = entries_of(path("net"));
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
  const std::string config = first_bytes(path("config"), PCI_COMMAND + 2);
  if (config.size() <= PCI_COMMAND) return "";
  if (config.starts_with("\xFF\xFF")) return "the device does not answer on the PCI bus";
  if ((config[PCI_COMMAND] & PCI_COMMAND_MEMORY) == 0) {
    return "the device's memory decoding is off; bind its driver, or write 1 to " + path("enable");
  }
  return "";
}

std::vector<std::string> entries_of(const std::string& folder) {
  std::vector<std::string> names;
  const std::unique_ptr<DIR, int (*)(DIR*)> stream(::opendir(folder.c_str()), ::closedir);
  while (const dirent* entry = stream ? ::readdir(stream.get()) : nullptr) {
    if (entry->d_name[0] != '.') names.emplace_back(entry->d_name);
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace rdmascope::pmd::bar
