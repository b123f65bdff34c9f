#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pmd/bar/family.h"

namespace rdmascope::pmd::bar {

/// A PCI function's folder in sysfs. Only obstacle() asks the device anything.
class PciFunction {
 public:
  explicit PciFunction(std::string folder) : folder_(std::move(folder)) {}

  [[nodiscard]] std::string path(std::string_view name) const { return folder_ + '/' + std::string(name); }
  [[nodiscard]] bool has(std::string_view name) const;

  /// Nothing if the folder is not a PCI function's.
  [[nodiscard]] std::optional<PciId> id() const;
  /// Empty if none is bound.
  [[nodiscard]] std::string driver() const;
  /// Its own first, before any representors.
  [[nodiscard]] std::vector<std::string> netdevs() const;

  /// Why a load would go unanswered just now, which some hosts treat as a fatal error. Empty if it would be answered.
  [[nodiscard]] std::string obstacle() const;

 private:
  [[nodiscard]] std::string attribute(std::string_view name) const;

  std::string folder_;
};

}  // namespace rdmascope::pmd::bar
