#include "pmd/mlx5/fwctl.h"

#include <fcntl.h>
#include <sys/ioctl.h>

#include <cerrno>

#include "engine/base/fd.h"
#include "pmd/sysfs/files.h"

namespace rdmascope::pmd::mlx5 {
namespace {

// The kernel's interface since Linux 6.15. Older systems have no header for it.
constexpr unsigned long kInfoRequest = 0x9A00;
constexpr unsigned long kRpcRequest = 0x9A01;
constexpr std::uint32_t kMlx5DeviceType = 1;
// The lowest scope that reads counters. A higher one taints the kernel until reboot, whatever the command.
constexpr std::uint32_t kDebugReadOnlyScope = 1;

struct Info {
  std::uint32_t size = sizeof(Info);
  std::uint32_t flags = 0;
  std::uint32_t device_type = 0;
  std::uint32_t data_length = 0;
  std::uint64_t data = 0;
};

struct Rpc {
  std::uint32_t size = sizeof(Rpc);
  std::uint32_t scope = kDebugReadOnlyScope;
  std::uint32_t in_length;
  std::uint32_t out_length;
  std::uint64_t in;
  std::uint64_t out;
};
static_assert(sizeof(Info) == 24 && sizeof(Rpc) == 32);

class FwctlChannel final : public Channel {
 public:
  explicit FwctlChannel(Fd node) : Channel(Route::fwctl), node_(std::move(node)) {}

 private:
  int transfer(const Command& command, std::uint8_t* reply) noexcept override {
    Rpc rpc{.in_length = static_cast<std::uint32_t>(command.input().size()),
            .out_length = static_cast<std::uint32_t>(command.reply_size()),
            .in = reinterpret_cast<std::uintptr_t>(command.input().data()),
            .out = reinterpret_cast<std::uintptr_t>(reply)};
    return ::ioctl(node_.get(), kRpcRequest, &rpc) == 0 ? 0 : errno;
  }

  Fd node_;
};

std::unique_ptr<Channel> open_node(const std::string& path) {
  using enum Unreachable::Cause;
  Fd node(::open(path.c_str(), O_RDWR | O_CLOEXEC));
  if (const int error = errno; !node) {
    if (error == EACCES || error == EPERM) {
      throw Unreachable(denied, "permission denied for " + path + "; run as root, or see fwctl.conf for the service");
    }
    if (error == ENOENT) throw Unreachable(absent, path + " is missing; in a container, pass /dev/fwctl in");
    throw Unreachable(fault, "cannot open " + path + ": " + errno_text(error));
  }
  // Another vendor's firmware would take an mlx5 mailbox for some command of its own.
  if (Info info; ::ioctl(node.get(), kInfoRequest, &info) != 0 || info.device_type != kMlx5DeviceType) {
    throw Unreachable(unsupported, path + " is not an mlx5 node");
  }
  return std::make_unique<FwctlChannel>(std::move(node));
}

}  // namespace

std::string find_fwctl_node(const std::string& sysfs_root, const std::string& pci_address) {
  const std::string nodes = sysfs_root + "/class/fwctl/";
  for (const std::string& node : sysfs::list_directory(nodes)) {
    if (!pci_address.empty() && sysfs::link_name(nodes + node + "/device") == pci_address) return node;
  }
  return {};
}

std::shared_ptr<Channel> open_fwctl(const std::string& sysfs_root, const std::string& pci_address) {
  static ChannelCache channels;
  const std::string node = find_fwctl_node(sysfs_root, pci_address);
  if (node.empty()) {
    throw Unreachable(Unreachable::Cause::unsupported,
                      "the function has no fwctl node; that takes Linux 6.15 with CONFIG_FWCTL_MLX5, or NVIDIA's "
                      "DOCA-OFED, and 'modprobe mlx5_fwctl'");
  }
  // A node's number is only the order of probing, so a copy's fwctl0 could be any NIC of this host.
  if (sysfs_root != "/sys" && !sysfs::served_by_kernel(sysfs_root)) {
    throw Unreachable(Unreachable::Cause::unsupported, sysfs_root + " is a copy, so " + node + " may be another NIC");
  }
  return channels.get(pci_address + " " + node, [&] { return open_node("/dev/fwctl/" + node); });
}

}  // namespace rdmascope::pmd::mlx5
