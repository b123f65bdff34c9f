#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "apps/cli/arguments.h"

/// Commands are tables. Parsing, --help, config files, the man page and completion are all made from them.
namespace rdmascope::cli {

struct Option {
  std::string_view name;   ///< Without the dashes.
  std::string_view value;  ///< What --help calls its value, such as "DIR"; empty for a switch.
  std::string_view help;
  char letter = 0;
  bool required = false;
  std::string_view implied;  ///< If not empty, the value may be left out, and is then this.
};

/// Also that of `doctor`, which takes no other option of polling.
inline constexpr Option kFirmwareShareOption{"firmware-share", "PERCENT",
                                             "How much of each card's firmware time to use (25%)"};

/// An operand. Its values are in Arguments under `name`, which is in capitals.
struct Operand {
  std::string_view name;
  std::string_view help;
  bool required = true;
  bool many = false;
};

/// Sets of options that are the same on every command that has them.
enum OptionGroup : unsigned {
  kSelection = 1,  ///< --device, --exclude, --counters
  kDuration = 2,
  kSources = 4,  ///< What is read and how: --source, --sysfs-root, --demo and so on.
  kPacing = 8,   ///< --period, --cores and so on.
  kRing = 16,
  kRecordings = 32,  ///< --from, --to, --host, --line-rate
  kLive = kSelection | kDuration | kSources | kPacing | kRing,
};

/// The exit status when a check that was asked for did not pass.
inline constexpr int kCheckFailed = 3;

struct Command {
  std::string_view name;
  std::string_view summary;  ///< One line.
  std::string_view details;  ///< Further paragraphs for --help; may be empty.
  std::vector<std::string_view> examples;
  unsigned groups = 0;
  std::vector<Option> options;
  std::vector<Operand> operands;
  /// Returns the exit status. An Error that it throws is printed, and gives 1; a UsageError gives 2.
  int (*run)(const Arguments&) = nullptr;
};

struct SharedOptions {
  OptionGroup group;
  std::string_view title;
  std::vector<Option> options;
};
[[nodiscard]] std::span<const SharedOptions> shared_options();
/// Its own options, and then the shared ones that it takes.
[[nodiscard]] std::vector<Option> options_of(const Command& command);

}  // namespace rdmascope::cli
