#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

#include "engine/base/error.h"
#include "engine/model/device.h"
#include "pmd/devx/commands.h"

struct ibv_context;

namespace rdmascope::pmd::devx {

/// How a command ended.
struct Verdict {
  std::uint16_t error = 0;  ///< An errno. EREMOTEIO if the firmware refused, and then the other two say why.
  std::uint8_t status = 0;
  std::uint32_t syndrome = 0;

  [[nodiscard]] bool ok() const noexcept { return error == 0; }
  /// The firmware replied, so it will answer the next command promptly too.
  [[nodiscard]] bool answered() const noexcept;
  /// Asking again would not help.
  [[nodiscard]] bool final() const noexcept;
  /// The kernel has cut this context off from its device.
  [[nodiscard]] bool disconnected() const noexcept;
  [[nodiscard]] std::string explain(const Command& command) const;
};

struct Reply {
  Verdict verdict;
  std::vector<std::uint8_t> mailbox;

  [[nodiscard]] std::uint64_t operator[](Field field) const { return get(mailbox, field); }
};

/// No DEVX context could be opened. The text names the cause and the remedy.
class Unreachable : public Error {
 public:
  enum class Cause : std::uint8_t { absent, unsupported, denied, fault };
  Unreachable(Cause why, const std::string& text) : Error(text), cause(why) {}
  Cause cause;
};

/// A DEVX context: the way to one function's command queue. Any thread may use it.
class Firmware {
 public:
  /// Opens the verbs device of the same name, if it is the same NIC. Throws Unreachable.
  Firmware(const std::string& sysfs_root, const Device& device);
  Firmware(const Firmware&) = delete;
  Firmware& operator=(const Firmware&) = delete;
  ~Firmware();

  /// Sleeps until the firmware has filled `reply`, which has room for the command's. The kernel gives up after a
  /// minute.
  [[nodiscard]] Verdict send(const Command& command, std::uint8_t* reply) noexcept;
  [[nodiscard]] Reply ask(const Command& command);

  [[nodiscard]] bool disconnected() const noexcept { return disconnected_.load(); }

  /// A poller says that a command which the probes found to work is now refused.
  void doubt_probes() noexcept { doubted_.store(true); }
  [[nodiscard]] bool take_doubt() noexcept { return doubted_.exchange(false); }

  /// Whether the firmware says if the function is bonded, and so is worth asking again.
  void set_reports_bonds(bool reports) noexcept { reports_bonds_.store(reports); }
  [[nodiscard]] bool reports_bonds() const noexcept { return reports_bonds_.load(); }

 private:
  ibv_context* context_ = nullptr;
  std::atomic<bool> disconnected_{false};
  std::atomic<bool> doubted_{false};
  std::atomic<bool> reports_bonds_{false};
};

}  // namespace rdmascope::pmd::devx
