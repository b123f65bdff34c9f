#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/error.h"
#include "engine/base/nanos.h"

namespace rdmascope::cli {

/// The options of one run of a command, by long name without the dashes. Values stay text until they are asked for,
/// so flags and config files share one set of parsers, and an error can say where the value was written.
class Arguments {
 public:
  struct Value {
    std::string text;   ///< Empty for a switch.
    std::string label;  ///< "--period", "FILE", or a config file's "period".
    std::string line;   ///< "site.toml:12"; empty on the command line.

    [[nodiscard]] std::string origin() const { return line.empty() ? label : line + ": " + label; }
  };

  void add(const std::string& name, Value value) { values_[name].push_back(std::move(value)); }

  [[nodiscard]] bool has(std::string_view name) const { return values_.contains(name); }
  /// Whether it was on the command line, rather than in a config file.
  [[nodiscard]] bool has_flag(std::string_view name) const;
  /// Every value, in the order given.
  [[nodiscard]] std::vector<std::string> all(std::string_view name) const;
  /// Likewise, with where each was written.
  [[nodiscard]] std::vector<Value> values(std::string_view name) const {
    return has(name) ? values_.find(name)->second : std::vector<Value>{};
  }
  /// Every value, each split at commas. If `known` is not empty, anything else is a UsageError.
  [[nodiscard]] std::vector<std::string> list(std::string_view name, const std::vector<std::string>& known = {}) const;

  // Of an option that was given twice these take the last value. They throw a UsageError that names its origin.
  [[nodiscard]] std::optional<std::string> text(std::string_view name) const;
  [[nodiscard]] std::optional<std::string> choice(std::string_view name, const std::vector<std::string>& known) const;
  [[nodiscard]] std::optional<std::uint64_t> number(std::string_view name, std::uint64_t least = 0) const;
  [[nodiscard]] std::optional<Nanos> duration(std::string_view name, Nanos least = 1) const;

  /// `parser(text)`, with the origin put before the message of a UsageError that it throws.
  template <class Parser>
  [[nodiscard]] auto parse(std::string_view name, Parser parser) const -> std::optional<decltype(parser(""))> {
    const auto found = values_.find(name);
    if (found == values_.end()) return std::nullopt;
    const Value& value = found->second.back();
    try {
      return parser(value.text);
    } catch (const UsageError& error) {
      throw UsageError(value.origin() + ": " + error.what());
    }
  }

  /// The line of the config file that has the option and the value of `error`, or "" if no single line does.
  [[nodiscard]] std::string line_of(const UsageError& error) const;

  /// Options for the devices that match a glob, from a config file. The first match holds.
  struct DeviceSection;
  std::vector<DeviceSection> device_sections;

 private:
  std::map<std::string, std::vector<Value>, std::less<>> values_;
};

struct Arguments::DeviceSection {
  std::string glob;
  Arguments arguments;  ///< "period", "slow-period" and "counters".
};

}  // namespace rdmascope::cli
