#include <fmt/core.h>

#include <map>

#include "apps/commands/commands.h"
#include "apps/packaging/describe/describe.h"
#include "apps/packaging/describe/wording.h"
#include "engine/base/text.h"
#include "engine/model/catalog.h"
#include "engine/sim/scenario.h"
#include "pmd/backends.h"

namespace rdmascope::describe {
namespace {

constexpr std::string_view kLogic = R"bash(
_rdmascope() {
  local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} offer path head=
  local -a offers=()
  COMPREPLY=()
  # Bash splits --name=value at the sign.
  [[ $word == = ]] && word=
  [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
  if ((COMP_CWORD == 1)); then
    _rdmascope_offers - -
  elif ! _rdmascope_offers "${COMP_WORDS[1]}" "$previous"; then
    if [[ $word != -* ]] && _rdmascope_offers "${COMP_WORDS[1]}" OPERAND; then :; else
      _rdmascope_offers "${COMP_WORDS[1]}" OPTIONS
    fi
  fi
  [[ $word == *,* ]] && head=${word%,*},
  for offer in "${offers[@]}"; do
    case $offer in
      @files) compopt -o default 2>/dev/null ;;
      @directories) compopt -o dirnames 2>/dev/null ;;
      @groups) mapfile -t COMPREPLY < <(compgen -g -- "$word") ;;
      @devices) for path in /sys/class/{infiniband,net}/*/; do _rdmascope_add "${path#/sys/class/*/}"; done ;;
      @ports) for path in /sys/class/infiniband/*/ports/*/; do
        path=${path#/sys/class/*/}
        _rdmascope_add "${path/\/ports\///}"
      done ;;
      *) _rdmascope_add "$offer" ;;
    esac
  done
  return 0
}

# Not compgen -W, which would expand a device's name as shell code.
_rdmascope_add() {
  [[ $1 != \** && $head${1%/} == "$word"* ]] || return 0
  printf -v "COMPREPLY[${#COMPREPLY[@]}]" %s%q "$head" "${1%/}"
}

complete -F _rdmascope rdmascope
)bash";

std::string names_of(const auto& table) {
  std::vector<std::string> names;
  for (const auto& row : table) names.emplace_back(row.name);
  return join(names, " ");
}

/// What to offer for the first of `name` and `value` that tells. The words with an @ are kLogic's.
std::string offers_for(std::string_view name, std::string_view value) {
  static const std::map<std::string_view, std::string> kOffers{
      {"device", "@devices"},
      {"exclude", "@devices"},
      {"group", "@groups"},
      {"source", join(pmd::source_names(), " ")},
      {"counters", names_of(catalog::roles())},
      {"scenario", names_of(sim::scenarios())},
      {"SCENARIO", names_of(sim::scenarios()) + " training"},
      {"FAULT", "none late_host slow_sender slow_rail dirty_link"},
      {"ACTION", "show enable disable"},
      {"DEV/PORT", "@ports"},
      {"DIR", "@directories"},
      {"FILE", "@files"},
      {"OUT", "@files"},
      {"TRACE", "@files"}};
  for (const std::string_view key : {name, value}) {
    if (const auto found = kOffers.find(key); found != kOffers.end()) return found->second;
  }
  return value.find('|') == std::string_view::npos ? "" : join(split(value, '|'), " ");
}

std::string arm(std::string_view pattern, std::string_view offers) {
  return fmt::format("    {}) offers=({}) ;;\n", pattern, offers);
}

/// The arms for the values of `options`, after the command that `prefix` matches.
std::string value_arms(std::string_view prefix, const std::vector<cli::Option>& options) {
  std::string text;
  for (const cli::Option& option : options) {
    if (option.value.empty()) continue;
    const std::string letter = option.letter != 0 ? fmt::format(" | {}:-{}", prefix, option.letter) : "";
    text += arm(fmt::format("{}:--{}{}", prefix, option.name, letter), offers_for(option.name, option.value));
  }
  return text;
}

std::string arms_of(const cli::Command& command) {
  std::string flags = "--help";
  for (const cli::Option& option : cli::options_of(command)) flags.append(" --").append(option.name);
  std::vector<std::string> operands;
  for (const cli::Operand& operand : command.operands) {
    if (std::string offers = offers_for(operand.name, ""); !offers.empty()) operands.push_back(std::move(offers));
  }
  return arm(fmt::format("{}:OPTIONS", command.name), flags) + value_arms(command.name, command.options) +
         (operands.empty() ? "" : arm(fmt::format("{}:OPERAND", command.name), join(operands, " ")));
}

}  // namespace

std::string bash_completion() {
  const std::vector<cli::Command> all = commands::all();
  std::string script =
      "# bash completion for rdmascope, generated from its table of commands.\n\n"
      "_rdmascope_offers() {\n  case $1:$2 in\n" +
      arm("-:-", names_of(all) + " --help --version");
  for (const cli::Command& command : all) script += arms_of(command);
  for (const cli::SharedOptions& shared : cli::shared_options()) script += value_arms("*", shared.options);
  return script.append("    *) return 1 ;;\n  esac\n}\n").append(kLogic);
}

}  // namespace rdmascope::describe
