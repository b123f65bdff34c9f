#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "engine/base/error.h"
#include "pmd/mlx5/commands.h"

namespace rdmascope::pmd::mlx5 {

/// How a command ended.
struct Status {
  std::uint16_t error = 0;  ///< An errno. EREMOTEIO if the firmware refused, and then the other two say why.
  std::uint8_t code = 0;
  std::uint32_t syndrome = 0;

  [[nodiscard]] bool ok() const noexcept { return error == 0; }
  /// The firmware replied, so it will answer the next command promptly too.
  [[nodiscard]] bool answered() const noexcept;
  /// Asking again would not help.
  [[nodiscard]] bool final() const noexcept;
  /// The kernel may have cut the channel off from its device. Old kernels report some refusals in the same way.
  [[nodiscard]] bool may_be_disconnected() const noexcept;
  [[nodiscard]] std::string explain(const Command& command, Route route) const;
};

struct Reply {
  Status status;
  std::vector<std::uint8_t> mailbox;

  /// 0 if the command failed.
  [[nodiscard]] std::uint64_t operator[](Field field) const { return status.ok() ? get(mailbox, field) : 0; }
};

/// No channel could be opened. The text names the cause and the remedy.
class Unreachable : public Error {
 public:
  enum class Cause : std::uint8_t { absent, unsupported, denied, fault };
  Unreachable(Cause why, const std::string& text) : Error(text), cause(why) {}
  Cause cause;
};

/// A way to one function's command queue, and what its firmware has been found to grant. Any thread may use it.
class Channel {
 public:
  explicit Channel(Route route) : route_(route) {}
  virtual ~Channel() = default;

  [[nodiscard]] Route route() const noexcept { return route_; }

  /// Sleeps until the firmware has filled `reply`, which has room for the command's. The kernel gives up after a
  /// minute.
  [[nodiscard]] Status send(const Command& command, std::uint8_t* reply) noexcept;
  /// For what does not change: asks once, unless the command failed for a reason that may pass.
  [[nodiscard]] Reply probe(const Command& command);
  /// For what does: asks every time, unless the command has been refused for good.
  [[nodiscard]] Reply query(const Command& command);
  /// A poller says that a command which the probes found to work now fails.
  void doubt_probes() noexcept { doubted_.store(true); }

 private:
  /// Returns 0 or an errno. Only after 0 or EREMOTEIO has `reply` been written.
  [[nodiscard]] virtual int transfer(const Command& command, std::uint8_t* reply) noexcept = 0;
  [[nodiscard]] Reply ask(const Command& command, bool again_if_granted);

  Route route_;
  std::atomic<bool> doubted_{false};
  std::mutex mutex_;  ///< Never held during a command.
  std::map<const Command*, Reply> replies_;
};

/// The channels that are in use. One closes with its last user, so that nothing holds a driver whose device has gone.
class ChannelCache {
 public:
  /// The channel known by `key` if it still reaches its device, else a new one. Throws Unreachable.
  [[nodiscard]] std::shared_ptr<Channel> get(const std::string& key,
                                             const std::function<std::unique_ptr<Channel>()>& open);

 private:
  std::mutex mutex_;
  std::map<std::string, std::weak_ptr<Channel>> channels_;
};

}  // namespace rdmascope::pmd::mlx5
