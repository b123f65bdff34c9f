#include "apps/who/who.h"

#include <algorithm>

#include "apps/cli/output.h"
#include "apps/cli/settings.h"
#include "apps/cli/signals.h"
#include "apps/commands/commands.h"
#include "engine/poll/engine.h"
#include "engine/ring/files.h"
#include "pmd/backends.h"

namespace rdmascope::commands {
namespace {

constexpr Nanos kDefaultCountingTime = 2 * kSecond;
constexpr Nanos kPortPacketsPeriod = 100 * kMillisecond;
/// Beside an engine that fills the card's budget: what it would leave to owners itself.
constexpr double kShareBesideAnEngine = plan::kFirmwareShare / 10;

bool has_polling_option(const cli::Arguments& arguments) {
  const auto given = [&](const cli::Option& option) { return arguments.has(option.name); };
  const auto sources = std::ranges::find(cli::shared_options(), cli::kSources, &cli::SharedOptions::group);
  return given(cli::kFirmwareShareOption) || std::ranges::any_of(sources->options, given);
}

/// Nothing if the engine publishes no owners.
std::optional<std::vector<owners::Usage>> ask_engine(const std::string& directory, const Selection& selection,
                                                     Nanos duration) {
  ring::Feed feed(directory, selection, ring::Feed::Start::latest);
  if (!feed.engine_running() || !who::has_owners(feed.available())) return std::nullopt;
  selection.check_streams(feed.available());
  return who::measure(feed, duration);
}

std::vector<owners::Usage> ask_devices(const cli::Arguments& arguments, Nanos duration) {
  pmd::Options options = cli::source_options_from(arguments);
  if (!options.demo && !options.sources.empty() && !options.names_source("netlink")) {
    throw UsageError("who needs netlink among --source");
  }
  options.qp_sets = true;
  plan::Request request = cli::request_from(arguments);
  request.owners = plan::Owners::only;
  request.period_ns = kPortPacketsPeriod;
  request.named_sources.clear();  // Naming a source does not lift the budget.
  request.tiers = false;
  if (!arguments.has(cli::kFirmwareShareOption.name) && !ring::find_default_engine().empty()) {
    request.firmware_share = kShareBesideAnEngine;
  }
  const std::shared_ptr<const ring::Directory> rings = ring::Directory::make_private();
  const poll::Engine engine(pmd::make_backends(options), std::move(request), rings, cli::stop_requested);
  ring::Feed feed(rings->path(), {}, ring::Feed::Start::oldest);
  return who::measure(feed, duration);
}

int show_owners(const cli::Arguments& arguments) {
  cli::catch_stop_signals();
  const Nanos duration = arguments.duration("duration").value_or(kDefaultCountingTime);
  if (arguments.has("counters")) throw UsageError("counters", "", "--counters: who counts only packets; leave it out");
  const bool polls = has_polling_option(arguments);
  const std::optional<std::string> named = arguments.text("ring");
  if (named && polls) throw UsageError("--ring cannot go with an option of polling: its engine decides what is polled");

  const std::string directory = named ? *named : polls ? "" : ring::find_default_engine();
  std::optional<std::vector<owners::Usage>> ports;
  if (!directory.empty()) ports = ask_engine(directory, cli::selection_from(arguments), duration);
  if (!ports && named) {
    throw Error("no engine publishes owners to " + *named + "; start it with --owners, or leave out --ring");
  }
  if (!ports) ports = ask_devices(arguments, duration);
  cli::print(arguments.has("json") ? who::to_json(*ports) : who::to_text(*ports));
  return 0;
}

}  // namespace

cli::Command who_command() {
  return {.name = "who",
          .summary = "Show which processes, Slurm jobs and pods own the traffic",
          .details =
              "It counts each QP's packets from its sequence numbers, for --duration (2s) or until every QP has\n"
              "been read twice. It needs no privilege and binds nothing. It asks an engine that runs with\n"
              "--owners, and otherwise the devices.",
          .examples = {"rdmascope who", "rdmascope who --device mlx5_0 --duration 10s --json", "rdmascope who --demo"},
          .groups = cli::kSelection | cli::kDuration | cli::kRing | cli::kSources,
          .options = {{"json", "", "Print an object of processes, jobs, pods and ports"}, cli::kFirmwareShareOption},
          .run = show_owners};
}

}  // namespace rdmascope::commands
