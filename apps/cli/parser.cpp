// The only file that includes CLI11, which is slow to compile.
#include "apps/cli/parser.h"

#include <CLI/CLI.hpp>

#include "engine/base/text.h"

namespace rdmascope::cli {
namespace {

void add_option(CLI::App& app, const Option& option, std::string_view title) {
  const std::string letter = option.letter != 0 ? std::string{'-', option.letter, ','} : "";
  const std::string names = letter + "--" + std::string(option.name);
  const std::string help(option.help);
  CLI::Option* added = option.value.empty() ? app.add_flag(names, help)->disable_flag_override()
                                            : app.add_option(names, help)->type_name(std::string(option.value));
  if (!option.implied.empty()) {
    added->expected(0, 1)->default_str(std::string(option.implied))->option_text("[" + std::string(option.value) + "]");
  }
  added->take_all()->required(option.required)->group(std::string(title));
}

void add_command(CLI::App& root, const Command& command) {
  CLI::App& app = *root.add_subcommand(std::string(command.name), std::string(command.summary))->group("Commands");
  for (const Operand& operand : command.operands) {
    CLI::Option* added = app.add_option(std::string(operand.name))->description(std::string(operand.help));
    added->required(operand.required);
    if (operand.many) added->expected(1, -1)->allow_extra_args();
  }
  for (const Option& option : command.options) add_option(app, option, "Options");
  for (const SharedOptions& shared : shared_options()) {
    if ((command.groups & shared.group) == 0) continue;
    for (const Option& option : shared.options) add_option(app, option, shared.title);
  }
  std::string footer = command.details.empty() ? "" : std::string(command.details) + "\n\n";
  footer += "Examples:";
  for (const std::string_view example : command.examples) footer.append("\n  ").append(example);
  app.footer(footer);
}

Arguments collect(const CLI::App& app) {
  Arguments arguments;
  for (const CLI::Option* option : app.get_options()) {
    const std::string& name = option->get_single_name();
    for (const std::string& text : option->results()) {
      arguments.add(name, {.text = text, .label = option->get_positional() ? name : "--" + name});
    }
  }
  return arguments;
}

}  // namespace

std::optional<Invocation> parse_command_line(std::span<const Command> commands, int argc, char** argv) {
  CLI::App root("rdmascope: an oscilloscope for RDMA ports", "rdmascope");
  root.set_version_flag("--version", "rdmascope " RDMASCOPE_VERSION);
  root.require_subcommand(0, 1);
  root.footer("Examples:\n  rdmascope list\n  rdmascope dump --demo --count 3\n  rdmascope COMMAND --help");
  std::vector<std::string> names;
  for (const Command& command : commands) {
    add_command(root, command);
    names.emplace_back(command.name);
  }
  try {
    root.parse(argc, argv);
  } catch (const CLI::Success& request) {
    root.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    if (root.get_subcommands().empty()) {
      throw UsageError(std::string("there is no command '") + argv[1] + "'; the commands are " + join(names));
    }
    throw UsageError(error.what() + ("; see 'rdmascope " + root.get_subcommands().front()->get_name() + " --help'"));
  }
  for (const Command& command : commands) {
    const CLI::App* app = root.get_subcommand(std::string(command.name));
    if (app->parsed()) return Invocation{&command, collect(*app)};
  }
  throw UsageError("give a command: " + join(names) + "; see 'rdmascope --help'");
}

}  // namespace rdmascope::cli
