#include <fmt/core.h>

#include "apps/commands/commands.h"
#include "apps/packaging/describe/describe.h"
#include "apps/packaging/describe/wording.h"
#include "engine/base/text.h"

namespace rdmascope::describe {
namespace {

constexpr std::string_view kOpening = R"(.TH RDMASCOPE 1 "" "rdmascope )" RDMASCOPE_VERSION R"(" "User Commands"
.nr HY 0
.nh
.ad l
.SH NAME
rdmascope \- an oscilloscope for RDMA ports
.SH SYNOPSIS
.B rdmascope
.I COMMAND
.RI [ OPTION ...]
.SH DESCRIPTION
Pinned pollers read NIC counters as fast as each source allows, and publish them as 64-bit totals in shared-memory rings.
.PP
A reading command attaches to \fB\-\-ring\fR \fIDIR\fR, or to the default engine.
Given a polling option, or finding no engine, it polls for itself.
Data goes to standard output, and all else to standard error.
.SH COMMANDS
)";

constexpr std::string_view kClosing = R"(.SH EXIT STATUS
0 for success, 1 for a failure, 2 for wrong usage.
.SH FILES
.TP
.IR /run/rdmascope ", " /dev/shm/rdmascope\-UID
The default engine's rings.
.TP
.IR /etc/rdmascope/run.toml ", " /etc/rdmascope/serve.toml
The options of rdmascope.service and rdmascope\-serve.service.
.SH SEE ALSO
.BR rdma\-statistic (8),
.BR perfquery (8),
.BR ethtool (8),
and the manual in
.IR share/doc/rdmascope/manual .
)";

/// Text that roff prints as it is, so that examples can be pasted.
std::string roff(std::string_view text) {
  std::string result;
  for (const char character : text) {
    if (character == '.' && (result.empty() || result.back() == '\n')) result += "\\&";
    result += character == '-'    ? "\\-"
              : character == '\'' ? "\\(aq"
              : character == '\\' ? "\\e"
                                  : std::string{character};
  }
  return result;
}

std::string item(std::string_view term, std::string_view help) {
  return fmt::format(".TP\n\\fB{}\\fR\n{}\n", roff(term), roff(help));
}

std::string items(const std::vector<cli::Option>& options) {
  std::string text;
  for (const cli::Option& option : options) text += item(spelling(option), option.help);
  return text;
}

std::string man_section(const cli::Command& command) {
  const auto [prose, listing] = details_of(command);
  std::string text = fmt::format(".SS {}\n{}.\n", roff(synopsis(command)), roff(command.summary));
  for (const cli::Operand& operand : command.operands) text += item(operand.name, operand.help);
  text += items(command.options);
  if (!prose.empty()) text += ".PP\n" + roff(prose) + "\n";
  if (!listing.empty()) text += ".nf\n" + roff(listing) + "\n.fi\n";
  text += ".PP\n.EX\n";
  for (const std::string_view example : command.examples) text += "$ " + roff(example) + "\n";
  return text + ".EE\n";
}

}  // namespace

std::string man_page() {
  std::string page(kOpening);
  for (const cli::Command& command : commands::all()) page += man_section(command);
  page += ".SH SHARED OPTIONS\n";
  for (const cli::SharedOptions& shared : cli::shared_options()) {
    page += fmt::format(".SS {}: {}\n{}", shared.title, join(takers_of(shared)), items(shared.options));
  }
  return page.append(kClosing);
}

}  // namespace rdmascope::describe
