#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "engine/model/selection.h"

namespace rdmascope::pmd {

/// What the command line says to discoveries and sources.
struct Options {
  std::string sysfs_root = "/sys";
  Selection selection;
  std::vector<std::string> sources;          ///< `--source`; empty to choose automatically.
  std::vector<std::string> lids;             ///< `--lid`, as typed.
  std::vector<std::string> enable_optional;  ///< Globs on the optional counters to switch on until exit.
  bool qp_sets = false;
  bool allow_bar = false;
  bool allow_clear_on_read = false;
  bool allow_unverified = false;
  bool demo = false;
  std::string scenario;  ///< What `--demo` plays; empty for its default.

  [[nodiscard]] bool names_source(std::string_view name) const {
    return std::ranges::find(sources, name) != sources.end();
  }
};

}  // namespace rdmascope::pmd
