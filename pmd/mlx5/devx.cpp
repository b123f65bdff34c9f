#include "pmd/mlx5/devx.h"

#include <endian.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "pmd/mlx5/verbs.h"
#include "pmd/sysfs/identity.h"

namespace rdmascope::pmd::mlx5 {
namespace {

/// A failure is tried again at the next call, so a package that is installed later is found.
const Verbs& load_verbs() try {
  static const Verbs kVerbs;
  return kVerbs;
} catch (const Error& failure) {
  throw Unreachable(Unreachable::Cause::absent, failure.what());
}

class DevxChannel final : public Channel {
 public:
  DevxChannel(const Verbs& verbs, ibv_context* context)
      : Channel(Route::devx), verbs_(verbs), context_(context, verbs.ibv_close_device) {}

 private:
  int transfer(const Command& command, std::uint8_t* reply) noexcept override {
    const std::span<const std::uint8_t> input = command.input();
    return verbs_.mlx5dv_devx_general_cmd(context_.get(), input.data(), input.size(), reply, command.reply_size());
  }

  const Verbs& verbs_;
  std::unique_ptr<ibv_context, int (*)(ibv_context*)> context_;
};

Unreachable devx_failure(int error) {
  using enum Unreachable::Cause;
  switch (error) {
    case EACCES:
      return {denied, "permission denied for its node in /dev/infiniband; run as root, or let the container use it"};
    case EPERM:
      return {denied,
              "permission denied for its node in /dev/infiniband, as by a device cgroup; a mount is not enough, so "
              "give a container the node with --device or a device plugin"};
    case ENOENT:
      return {absent, "its node in /dev/infiniband is missing; in a container, pass that folder in"};
    case EOPNOTSUPP:
    case EPROTONOSUPPORT:
    case EINVAL:
      return {unsupported, "the device, its firmware or the kernel has no DEVX (" + errno_text(error) +
                               "); that takes a ConnectX-4 or later with recent firmware"};
    default:
      return {fault, "cannot open a DEVX context: " + errno_text(error)};
  }
}

/// When libibverbs may not open a node, it looks in /dev/char next, and reports that it is missing there.
int true_cause(const ibv_device& device, int error) {
  if (error != ENOENT || device.dev_name[0] == '\0') return error;
  const std::string node = std::string("/dev/infiniband/") + device.dev_name;
  return ::access(node.c_str(), R_OK | W_OK) != 0 ? errno : error;
}

}  // namespace

std::unique_ptr<Channel> open_devx(const std::string& sysfs_root, const Device& device) {
  const Verbs& verbs = load_verbs();
  int count = 0;
  const std::unique_ptr<ibv_device*, void (*)(ibv_device**)> list(verbs.ibv_get_device_list(&count),
                                                                  verbs.ibv_free_device_list);
  const std::span<ibv_device*> devices(list.get(), list ? count : 0);
  const auto found =
      std::ranges::find_if(devices, [&](ibv_device* one) { return device.name == verbs.ibv_get_device_name(one); });
  if (found == devices.end()) {
    throw Unreachable(
        Unreachable::Cause::absent,
        "libibverbs does not list the device; load ib_uverbs, and in a container pass /dev/infiniband in");
  }
  if (const auto reason = sysfs::mistaken_identity(sysfs_root, device, be64toh(verbs.ibv_get_device_guid(*found)))) {
    throw Unreachable(Unreachable::Cause::absent, *reason);
  }
  // ibv_open_device would quietly settle for a context without DEVX.
  mlx5dv_context_attr attributes{.flags = MLX5DV_CONTEXT_FLAGS_DEVX};
  ibv_context* const context = verbs.mlx5dv_open_device(*found, &attributes);
  if (context == nullptr) throw devx_failure(true_cause(**found, errno));
  return std::make_unique<DevxChannel>(verbs, context);
}

}  // namespace rdmascope::pmd::mlx5
