#pragma once

#include <array>
#include <optional>

#include "engine/model/queues.h"
#include "engine/model/schema.h"

/// The streams that carry owners to readers: one for a port, and one for each process that has QPs on it. The frames of
/// one moment have the same time in all of them.
namespace rdmascope::owners {

inline constexpr Nanos kFramePeriod = 250 * kMillisecond;

/// The counters of a port's stream.
namespace port_column {
enum : std::uint8_t { tx_packets, rx_packets, query_time, qps, unlisted_qps, age, count };
}
/// Those of a process's.
namespace process_column {
enum : std::uint8_t { tx_packets, rx_packets, possible_wraps, qp_changes, qps, uncounted_qps, count };
}
inline constexpr std::size_t kColumns = port_column::count;
static_assert(process_column::count == kColumns);

/// One frame of either.
struct Row {
  std::array<std::uint64_t, kColumns> values{};
  std::array<std::uint8_t, 8> flags{};  ///< A ring's writer reads them eight at a time.
};

/// `port` has the host, device, port and source. `since` is the Unix time at which the totals were 0.
[[nodiscard]] Schema port_schema(Schema port, Nanos since);
/// A `slot` is used again once its process has gone, so that a long capture has few different streams.
[[nodiscard]] Schema process_schema(Schema port, Nanos since, const Process& process, std::size_t slot);

enum class StreamKind : std::uint8_t { other, port, process };
/// Also `other` if a reader's selection has taken some of its counters, or a CSV file its metadata.
[[nodiscard]] StreamKind kind_of(const Schema& schema);
[[nodiscard]] Process process_of(const Schema& schema);

/// `process` without what may change while it stays the same owner.
[[nodiscard]] Process identity_of(Process process);

}  // namespace rdmascope::owners
