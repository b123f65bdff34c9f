#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace rdmascope {

/// Who made a QP. All of its text is the users'.
struct Process {
  std::uint32_t pid = 0;      ///< 0 for the kernel, and for a process in another PID namespace.
  std::uint64_t started = 0;  ///< Tells it from an earlier process with its pid.
  std::string command;        ///< "[nvme_rdma]" for a part of the kernel. Empty if unknown, and then so is the rest.
  std::string job;            ///< Slurm's number or id.
  std::string pod;            ///< Kubernetes' UID.
  std::string pod_name;       ///< NAMESPACE/NAME.

  auto operator<=>(const Process&) const = default;
};

/// What the kernel says of a QP's maker. The same one is always the same process.
struct Creator {
  std::uint32_t task = 0;               ///< A thread. 0 if it is hidden, has ended or is the kernel's.
  std::optional<std::uint32_t> domain;  ///< The protection domain, whose numbers are not reused.
  std::string kernel_name;

  auto operator<=>(const Creator&) const = default;
};

/// Which ways a type of QP numbers its packets.
enum class Sequenced : std::uint8_t { neither, sends, both };

/// One QP at one moment.
struct QueueReading {
  std::uint32_t number = 0;
  std::uint32_t port = 0;  ///< 0 until it is given one.
  std::uint32_t peer = 0;  ///< The remote QP's number.
  Creator creator;
  Sequenced sequenced = Sequenced::both;
  bool failed = false;  ///< In the error state, which only a reset ends.
  /// 24-bit packet sequence numbers. Empty until the QP is connected that way.
  std::optional<std::uint32_t> send_psn;
  std::optional<std::uint32_t> receive_psn;
};

/// Reads one device's QPs, for one thread. Each QP that it reads may cost a firmware command, and may block.
class QueueReader {
 public:
  struct Batch {
    std::vector<QueueReading> queues;
    std::size_t queried = 0;  ///< How many QPs that took, with those that are left out.
    bool last = false;
    int error = 0;  ///< An errno. It ends a listing; from read(), ENOENT says that the QP has gone.
  };

  virtual ~QueueReader() = default;

  /// False if the driver may report sequence numbers that never move.
  [[nodiscard]] virtual bool known_to_count() const = 0;
  /// How many QPs there are. It costs no command.
  [[nodiscard]] virtual std::optional<std::size_t> count() = 0;
  /// A listing reads ahead: each call has the device read a few dozen QPs, and returns those of the call before. A QP
  /// that is made or destroyed meanwhile can make it skip or repeat another.
  [[nodiscard]] virtual int begin_listing() = 0;
  [[nodiscard]] virtual Batch continue_listing() = 0;
  [[nodiscard]] virtual Batch read(std::uint32_t port, std::uint32_t number) = 0;
  /// It costs no command.
  [[nodiscard]] virtual Process identify(const Creator& creator) = 0;
};

}  // namespace rdmascope
