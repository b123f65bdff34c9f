#pragma once

#include <array>
#include <cstdint>
#include <rdmascope.hpp>
#include <string>

#include "engine/ring/writer.h"

/// What the rings' benchmarks publish: 64 counters that follow from the frame's number, so that a reader can check
/// them.
namespace rdmascope::bench {

struct Message {
  static constexpr std::size_t kCounters = 64;

  std::array<std::uint64_t, kCounters> values;
  std::uint64_t number;
  std::uint64_t padding;  ///< To a multiple of 16 bytes, which rte_ring copies fastest.

  void fill(std::uint64_t with) {
    number = with;
    for (std::size_t i = 0; i < kCounters; ++i) values[i] = with * kCounters + i;
  }
  [[nodiscard]] bool is(std::uint64_t expected) const {
    Message whole;
    whole.fill(expected);
    return number == expected && values == whole.values;
  }
};

/// A ring of the default size for a period of 10 us, in a directory of its own.
class RingRig {
 public:
  [[nodiscard]] client::Reader attach() const { return {directory_->path(), kName, RDMASCOPE_FROM_OLDEST}; }
  [[nodiscard]] ring::Writer& writer() { return writer_; }

  void send(const Message& message) {
    writer_.publish(
        {.time_ns = static_cast<Nanos>(message.number), .monotonic_ns = now_, .values = message.values.data()});
  }
  /// The engine has the time at hand for each frame; here it is read outside what is measured.
  void read_clock() { now_ = monotonic_now(); }

 private:
  static constexpr const char* kName = "bench0/1/none";

  static Schema schema() {
    Schema schema{.name = kName, .period_ns = 10 * kMicrosecond, .simulated = true};
    for (std::size_t i = 0; i < Message::kCounters; ++i) schema.counters.push_back({.name = std::to_string(i)});
    return schema;
  }

  std::unique_ptr<ring::Directory> directory_ = ring::Directory::make_private();
  ring::Writer writer_{*directory_, schema(), {}};
  Nanos now_ = monotonic_now();
};

}  // namespace rdmascope::bench
