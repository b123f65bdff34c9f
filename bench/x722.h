#pragma once

#include <memory>
#include <string>

#include "engine/plan/streams.h"
#include "engine/poll/stream.h"
#include "tests/support/bar_tree.h"

namespace rdmascope::bench {

/// An X722's RDMA registers in a file, and streams over them as the engine makes them.
class X722 {
 public:
  static constexpr std::size_t kRegisters = 42;

  X722() {
    for (const auto& each : registers) {
      each.bits > 32 ? tree.set64(each.offset, each.offset)
                     : tree.set32(each.offset, static_cast<std::uint32_t>(each.offset));
    }
  }

  /// The last `counters` registers. Each holds its own offset.
  [[nodiscard]] std::shared_ptr<poll::Stream> stream(std::size_t counters, Nanos period, int number = 0) const {
    Schema schema = plan::schema_of(test::BarTree::device(), "bar", offer_);
    schema.name += std::to_string(number);
    schema.period_ns = period;
    schema.counters.erase(schema.counters.begin(), schema.counters.end() - static_cast<std::ptrdiff_t>(counters));
    auto driver = offer_.open(schema.counters);
    auto stream = std::make_shared<poll::Stream>(std::move(schema), std::move(driver));
    stream->start(*directory, {});
    return stream;
  }

  const test::BarTree tree;
  const std::vector<test::BarTree::Register> registers = test::BarTree::rdma_registers();
  const std::unique_ptr<ring::Directory> directory = ring::Directory::make_private();
  const std::shared_ptr<poll::Clock> clock = std::make_shared<poll::Clock>();

 private:
  const Offer offer_ = tree.rdma_offer();
};

}  // namespace rdmascope::bench
