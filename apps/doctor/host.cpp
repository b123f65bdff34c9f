#include "apps/doctor/host.h"

#include <linux/capability.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>

#include "engine/base/text.h"
#include "engine/model/settings.h"
#include "pmd/sysfs/files.h"

namespace rdmascope::doctor {
namespace {

constexpr std::pair<unsigned, const char*> kCapabilities[] = {
    {CAP_DAC_OVERRIDE, "CAP_DAC_OVERRIDE"}, {CAP_NET_ADMIN, "CAP_NET_ADMIN"}, {CAP_NET_RAW, "CAP_NET_RAW"},
    {CAP_IPC_LOCK, "CAP_IPC_LOCK"},         {CAP_SYS_RAWIO, "CAP_SYS_RAWIO"}, {CAP_SYS_PTRACE, "CAP_SYS_PTRACE"},
    {CAP_SYS_ADMIN, "CAP_SYS_ADMIN"},
};

bool exists(const std::string& path) { return ::access(path.c_str(), F_OK) == 0; }

/// The value of the first line "KEY: VALUE" or "KEY=VALUE", without its quotes.
std::string field_of(const char* path, std::string_view key) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    const std::size_t mark = line.find_first_of(":=");
    if (mark == std::string::npos || trim(std::string_view(line).substr(0, mark)) != key) continue;
    std::erase(line, '"');
    return std::string(trim(std::string_view(line).substr(mark + 1)));
  }
  return "";
}

/// Arm has numbers in place of a name.
std::string cpu_model() {
  constexpr const char* kCpuInfo = "/proc/cpuinfo";
  const std::string part = field_of(kCpuInfo, "CPU part");
  return part.empty() ? field_of(kCpuInfo, "model name")
                      : "implementer " + field_of(kCpuInfo, "CPU implementer") + ", part " + part;
}

std::string container_kind() {
  if (::secure_getenv("KUBERNETES_SERVICE_HOST") != nullptr) return "kubernetes";
  if (::secure_getenv("APPTAINER_CONTAINER") != nullptr) return "apptainer";
  if (exists("/run/.containerenv")) return "podman";
  if (exists("/.dockerenv")) return "docker";
  // The kernel's own threads are in the first PID namespace only.
  const bool on_the_host = field_of("/proc/2/status", "Name") == "kthreadd";
  return on_the_host ? "" : "unknown, or /proc hides processes";
}

std::string path_of_function(const std::string& sysfs_root, const Device& device) {
  if (device.rdma) return pmd::sysfs::devices_directory(sysfs_root) + "/" + device.name + "/device";
  return device.pci_address.empty() ? sysfs_root + "/class/net/" + device.name + "/device"
                                    : sysfs_root + "/bus/pci/devices/" + device.pci_address;
}

}  // namespace

HostFacts read_host_facts() {
  constexpr const char* kRelease = "/etc/os-release";
  constexpr const char* kStatus = "/proc/self/status";
  utsname system{};
  ::uname(&system);
  HostFacts facts{.kernel = system.release,
                  .architecture = system.machine,
                  .distribution = std::string(trim(field_of(kRelease, "ID") + " " + field_of(kRelease, "VERSION_ID"))),
                  .cpu = cpu_model(),
                  .container = container_kind(),
                  .root = ::geteuid() == 0,
                  .seccomp = parse_unsigned(field_of(kStatus, "Seccomp")) > 0U};
  const std::uint64_t effective = parse_unsigned(field_of(kStatus, "CapEff"), 16).value_or(0);
  for (const auto& [bit, name] : kCapabilities) {
    if ((effective >> bit & 1) != 0) facts.capabilities.emplace_back(name);
  }
  return facts;
}

FunctionFacts read_function_facts(const std::string& sysfs_root, const Device& device) {
  using namespace pmd::sysfs;
  FunctionFacts facts{.model = setting_text(device.metadata, "hca_type")};
  if (device.simulated) return facts;
  // Some drivers show the node description as their type, and rdma-ndd puts the host's name into that.
  if (facts.model == read_attribute(devices_directory(sysfs_root) + "/" + device.name + "/node_desc")) facts.model = "";

  const std::string function = path_of_function(sysfs_root, device);
  const std::string vendor = read_attribute(function + "/vendor");
  const std::string product = read_attribute(function + "/device");
  if (vendor.starts_with("0x") && product.starts_with("0x")) facts.pci_id = vendor.substr(2) + ":" + product.substr(2);
  facts.kernel_driver = link_name(function + "/driver");
  const std::string module = function + "/driver/module";
  facts.driver_version = read_attribute(module + "/version");
  if (exists(module + "/taint")) facts.out_of_tree = read_attribute(module + "/taint").find('O') != std::string::npos;
  return facts;
}

}  // namespace rdmascope::doctor
