#pragma once

#include <memory>
#include <span>
#include <vector>

#include "engine/model/counter.h"
#include "engine/model/source.h"
#include "pmd/mlx5/channel.h"
#include "pmd/mlx5/replies.h"

namespace rdmascope::pmd::mlx5 {

/// A partial summand has a role, but the counters that matter for it are in another set.
enum class Summand : bool { whole, partial };

/// Counters, and for each the command whose reply holds it and the channel to send that on.
class CounterSet {
 public:
  void add(const std::shared_ptr<Channel>& channel, const Command& command, std::span<const Row> rows,
           unsigned priority = 0, Summand summand = Summand::whole);

  [[nodiscard]] const std::vector<Counter>& counters() const noexcept { return counters_; }
  [[nodiscard]] bool uses(Route route) const;
  /// A driver that sends only the commands which `chosen` needs, each once a frame.
  [[nodiscard]] std::unique_ptr<Driver> open(std::span<const Counter> chosen) const;

 private:
  struct Place {
    std::shared_ptr<Channel> channel;
    const Command* command;
    Field field;
  };

  std::vector<Counter> counters_;
  std::vector<Place> places_;
};

}  // namespace rdmascope::pmd::mlx5
