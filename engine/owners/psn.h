#pragma once

#include <cstdint>

/// Which processes, jobs and pods own a port's packets, from their QPs' packet sequence numbers (PSNs).
namespace rdmascope::owners {

inline constexpr std::uint64_t kPsnRange = std::uint64_t{1} << 24;

/// What the port carried between two readings of a QP, both ways together: an RDMA READ advances the reader's send PSN
/// by the packets that it receives.
struct PacketBound {
  std::uint64_t all = 0;
  std::uint64_t unexplained = 0;  ///< Without those that are known to be other QPs'.
};

struct PsnStep {
  enum class Kind : std::uint8_t {
    exact,
    may_have_wrapped,  ///< `packets` is a lower bound.
    rewound,           ///< A retransmission. Count again once it has passed the earlier reading.
    restarted,         ///< The port has not carried that much, so the QP was reset.
  };
  Kind kind = Kind::exact;
  std::uint64_t packets = 0;
};

enum class Way : bool { send, receive };

[[nodiscard]] PsnStep step_between(std::uint32_t earlier, std::uint32_t later, Way way, PacketBound bound);

}  // namespace rdmascope::owners
