#include "pmd/mlx5/channel.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>

#include "engine/base/thread.h"

namespace rdmascope::pmd::mlx5 {
namespace {

constexpr Field kSyndrome{32, 32};

struct StatusCode {
  std::uint8_t code;
  std::string_view meaning;
  bool passing = false;
};

constexpr StatusCode kStatusCodes[] = {
    {0x01, "internal error", true}, {0x02, "bad opcode"},
    {0x03, "bad parameter"},        {0x04, "bad system state", true},
    {0x05, "bad resource"},         {0x06, "resource busy", true},
    {0x07, "not ready", true},      {0x08, "limits exceeded", true},
    {0x09, "bad resource state"},   {0x0A, "bad index"},
    {0x0F, "no resources", true},   {0x50, "bad input length"},
    {0x51, "bad output length"},
};

StatusCode look_up(std::uint8_t code) noexcept {
  const auto* known = std::ranges::find(kStatusCodes, code, &StatusCode::code);
  return known != std::end(kStatusCodes) ? *known : StatusCode{code, "unknown status"};
}

/// Closing a channel is a firmware command, and its last user may be a thread that must not wait for one.
void close_in_background(Channel* channel) {
  try {
    spawn("close", [channel] { delete channel; });
  } catch (const Error&) {
    delete channel;
  }
}

}  // namespace

bool Status::answered() const noexcept { return error == 0 || error == EREMOTEIO; }

bool Status::final() const noexcept {
  if (error == EREMOTEIO) return !look_up(code).passing;
  constexpr int kFinal[] = {EINVAL, EOPNOTSUPP, EPROTONOSUPPORT, EPERM, EACCES, EBADMSG};
  return may_be_disconnected() || std::ranges::count(kFinal, error) != 0;
}

bool Status::may_be_disconnected() const noexcept { return error == EIO || error == ENODEV; }

std::string Status::explain(const Command& command, Route route) const {
  const std::string_view name = command.name();
  if (error == EREMOTEIO) {
    return fmt::format("the firmware refused {}: {} (status {:#x}, syndrome {:#010x})", name, look_up(code).meaning,
                       code, syndrome);
  }
  if (may_be_disconnected()) {
    return fmt::format("{} failed: the device was removed or reset, or an old kernel passed on a refusal ({})", name,
                       errno_text(error));
  }
  if (final()) {
    return fmt::format("the kernel does not let {} through {}, or is too old to pass on the firmware's refusal ({})",
                       name, route == Route::devx ? "DEVX" : "fwctl", errno_text(error));
  }
  if (error == ETIMEDOUT) return fmt::format("the firmware did not answer {} in time; see the kernel's log", name);
  if (error == ENXIO) return fmt::format("{} failed: the device is down or recovering; see the kernel's log", name);
  return fmt::format("{} failed: {}", name, errno_text(error));
}

Status Channel::send(const Command& command, std::uint8_t* reply) noexcept {
  const int error = transfer(command, reply);
  if (error == 0 && reply[0] == 0) [[likely]]
    return {};
  if (error != 0 && error != EREMOTEIO) return {.error = static_cast<std::uint16_t>(error)};
  return {EREMOTEIO, reply[0], static_cast<std::uint32_t>(get({reply, command.reply_size()}, kSyndrome))};
}

Reply Channel::ask(const Command& command, bool again_if_granted) {
  std::unique_lock lock(mutex_);
  if (doubted_.exchange(false)) replies_.clear();
  if (const auto known = replies_.find(&command); known != replies_.end()) {
    const Status status = known->second.status;
    if (status.ok() ? !again_if_granted : status.final()) return known->second;
  }
  lock.unlock();
  Reply reply{.mailbox = std::vector<std::uint8_t>(command.reply_size())};
  reply.status = send(command, reply.mailbox.data());
  lock.lock();
  return replies_[&command] = std::move(reply);
}

Reply Channel::probe(const Command& command) { return ask(command, false); }
Reply Channel::query(const Command& command) { return ask(command, true); }

std::shared_ptr<Channel> ChannelCache::get(const std::string& key,
                                           const std::function<std::unique_ptr<Channel>()>& open) {
  std::unique_lock lock(mutex_);
  std::erase_if(channels_, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<Channel> channel = channels_[key].lock();
  lock.unlock();
  // No firmware refuses this query, so it tells a lost device from a refusal.
  if (channel && !channel->query(query_capabilities()).status.may_be_disconnected()) return channel;
  channel = {open().release(), close_in_background};
  lock.lock();
  channels_[key] = channel;
  return channel;
}

}  // namespace rdmascope::pmd::mlx5
