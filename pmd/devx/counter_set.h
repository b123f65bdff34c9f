#pragma once

#include <memory>
#include <span>
#include <vector>

#include "engine/model/counter.h"
#include "engine/model/driver.h"
#include "pmd/devx/firmware.h"
#include "pmd/devx/replies.h"

namespace rdmascope::pmd::devx {

/// Counters, and for each the command whose reply holds it.
class CounterSet {
 public:
  /// `family` is the rows' in the catalog.
  void add(const Command& command, std::span<const Row> rows, std::string_view family, unsigned priority = 0);

  [[nodiscard]] const std::vector<Counter>& counters() const noexcept { return counters_; }
  /// A driver that sends only the commands which `chosen` needs, each once a frame.
  [[nodiscard]] std::unique_ptr<Driver> open(std::shared_ptr<Firmware> firmware, std::span<const Counter> chosen) const;

 private:
  struct Place {
    const Command* command;
    Field field;
  };

  std::vector<Counter> counters_;
  std::vector<Place> places_;
};

}  // namespace rdmascope::pmd::devx
