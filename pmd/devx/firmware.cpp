#include "pmd/devx/firmware.h"

#include <endian.h>
#include <fmt/core.h>
#include <infiniband/mlx5dv.h>
#include <infiniband/verbs.h>

#include <algorithm>
#include <cerrno>
#include <memory>

#include "pmd/sysfs/identity.h"

namespace rdmascope::pmd::devx {
namespace {

using Cause = Unreachable::Cause;

constexpr Field kSyndrome{32, 32};

struct Status {
  std::uint8_t code;
  std::string_view meaning;
  bool passing = false;
};

constexpr Status kStatuses[] = {
    {0x01, "internal error", true}, {0x02, "bad opcode"},
    {0x03, "bad parameter"},        {0x04, "bad system state", true},
    {0x05, "bad resource"},         {0x06, "resource busy", true},
    {0x07, "not ready", true},      {0x08, "limits exceeded", true},
    {0x09, "bad resource state"},   {0x0A, "bad index"},
    {0x0F, "no resources", true},   {0x50, "bad input length"},
    {0x51, "bad output length"},
};

Status status_of(std::uint8_t code) noexcept {
  const auto* known = std::ranges::find(kStatuses, code, &Status::code);
  return known != std::end(kStatuses) ? *known : Status{code, "unknown status"};
}

Unreachable open_failure(int error) {
  switch (error) {
    case EACCES:
    case EPERM:
      return {Cause::denied,
              "permission denied for its node in /dev/infiniband; run as root, or let the container use it"};
    case ENOENT:
      return {Cause::absent, "its node in /dev/infiniband is missing; in a container, pass that folder in"};
    case EOPNOTSUPP:
    case EPROTONOSUPPORT:
    case EINVAL:
      return {Cause::unsupported, "the device, its firmware or the kernel has no DEVX (" + errno_text(error) +
                                      "); that takes a ConnectX-4 or later with recent firmware"};
    default:
      return {Cause::fault, "cannot open a DEVX context: " + errno_text(error)};
  }
}

}  // namespace

bool Verdict::answered() const noexcept { return error == 0 || error == EREMOTEIO; }

bool Verdict::final() const noexcept {
  if (error == EREMOTEIO) return !status_of(status).passing;
  return error == EINVAL || error == EOPNOTSUPP || error == EPROTONOSUPPORT || error == EPERM || error == EACCES;
}

bool Verdict::disconnected() const noexcept { return error == EIO || error == ENODEV; }

std::string Verdict::explain(const Command& command) const {
  const std::string_view name = command.name();
  if (error == EREMOTEIO) {
    return fmt::format("the firmware refused {}: {} (status {:#x}, syndrome {:#010x})", name, status_of(status).meaning,
                       status, syndrome);
  }
  if (disconnected()) return fmt::format("{} failed: the device was removed or reset ({})", name, errno_text(error));
  if (final()) {
    return fmt::format("the kernel does not let {} through DEVX, or is too old to pass on the firmware's refusal ({})",
                       name, errno_text(error));
  }
  if (error == ETIMEDOUT) return fmt::format("the firmware did not answer {} in time; see the kernel's log", name);
  if (error == ENXIO) return fmt::format("{} failed: the device is down or recovering; see the kernel's log", name);
  return fmt::format("{} failed: {}", name, errno_text(error));
}

Firmware::Firmware(const std::string& sysfs_root, const Device& device) {
  int count = 0;
  const std::unique_ptr<ibv_device*, void (*)(ibv_device**)> list(ibv_get_device_list(&count), ibv_free_device_list);
  const std::span<ibv_device*> devices(list.get(), list ? count : 0);
  const auto found =
      std::ranges::find_if(devices, [&](ibv_device* one) { return device.name == ibv_get_device_name(one); });
  if (found == devices.end()) {
    throw Unreachable(Cause::absent,
                      "libibverbs does not list the device; load ib_uverbs, install ibverbs-providers, and in a "
                      "container pass /dev/infiniband in");
  }
  if (const auto reason = sysfs::mistaken_identity(sysfs_root, device, be64toh(ibv_get_device_guid(*found)))) {
    throw Unreachable(Cause::absent, *reason);
  }
  // ibv_open_device would quietly settle for a context without DEVX.
  mlx5dv_context_attr attributes{.flags = MLX5DV_CONTEXT_FLAGS_DEVX};
  context_ = mlx5dv_open_device(*found, &attributes);
  if (context_ == nullptr) throw open_failure(errno);
}

Firmware::~Firmware() { ibv_close_device(context_); }

Verdict Firmware::send(const Command& command, std::uint8_t* reply) noexcept {
  const std::span<const std::uint8_t> input = command.input();
  // It returns a positive errno, and leaves the reply untouched unless the firmware answered.
  const int error = mlx5dv_devx_general_cmd(context_, input.data(), input.size(), reply, command.reply_size());
  if (error == 0 && reply[0] == 0) [[likely]]
    return {};
  if (error == 0 || error == EREMOTEIO) {
    return {EREMOTEIO, reply[0], static_cast<std::uint32_t>(get({reply, command.reply_size()}, kSyndrome))};
  }
  const Verdict verdict{.error = static_cast<std::uint16_t>(error)};
  if (verdict.disconnected()) disconnected_.store(true);
  return verdict;
}

Reply Firmware::ask(const Command& command) {
  Reply reply{.mailbox = std::vector<std::uint8_t>(command.reply_size())};
  reply.verdict = send(command, reply.mailbox.data());
  return reply;
}

}  // namespace rdmascope::pmd::devx
