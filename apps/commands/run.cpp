#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "apps/cli/readiness.h"
#include "apps/cli/settings.h"
#include "apps/cli/signals.h"
#include "apps/commands/commands.h"
#include "apps/recorder/trigger_relay.h"
#include "engine/base/counted.h"
#include "engine/base/log.h"
#include "engine/base/quantity.h"
#include "engine/poll/engine.h"
#include "pmd/backends.h"

namespace rdmascope::commands {
namespace {

void announce(const std::vector<poll::Engine::StreamState>& streams, const std::string& directory,
              double firmware_share) {
  for (const auto& [schema, status, lcore] : streams) {
    log::info(fmt::format("{}: {} every {}{} on CPU {}; a read takes {}", schema.name,
                          counted(schema.counters.size(), schema.simulated ? "simulated counter" : "counter"),
                          format_duration(schema.period_ns), plan::explain_limit(status.pace.limit, firmware_share),
                          status.cpu, format_duration(schema.read_cost_ns)));
  }
  log::info(fmt::format("publishing {} to {}", counted(streams.size(), "stream"), directory));
}

void sum_up(const std::vector<poll::Engine::StreamState>& streams) {
  std::uint64_t published = 0;
  std::uint64_t missed = 0;
  for (const auto& stream : streams) {
    published += stream.status.published;
    missed += stream.status.missed_deadlines;
  }
  log::info(fmt::format("stopping after {} samples and {} missed deadlines", published, missed));
}

int run_engine(const cli::Arguments& arguments) {
  cli::catch_stop_signals();
  const std::optional<Nanos> duration = arguments.duration("duration");
  plan::Request request = cli::request_from(arguments);
  request.telemetry = !arguments.has("no-telemetry");
  request.wait_for_devices = arguments.has("wait-for-devices");
  Backends backends = pmd::make_backends(cli::source_options_from(arguments));
  const auto directory = std::make_shared<const ring::Directory>(
      arguments.has("ring") ? *arguments.text("ring") : ring::default_directory_for_writing(),
      arguments.text("group").value_or(""));

  const poll::Engine engine(std::move(backends), request, directory, cli::stop_requested);
  recorder::TriggerRelay relay(directory->path());
  const Nanos ends_at = duration ? monotonic_now() + *duration : std::numeric_limits<Nanos>::max();
  announce(engine.streams(), directory->path(), request.firmware_share);
  cli::notify_ready();
  // A signal ends the wait, unless it comes just before it.
  for (Nanos left = 0; !cli::stop_requested() && (left = ends_at - monotonic_now()) > 0;) {
    relay.serve(std::min(left, 250 * kMillisecond));
    if (cli::take_event_signal())
      log::info("SIGUSR1 is for recorders, and was ignored; 'rdmascope trigger' fires them");
  }
  sum_up(engine.streams());
  return 0;
}

}  // namespace

cli::Command run_command() {
  return {.name = "run",
          .summary = "Poll and publish to shared-memory rings until stopped",
          .details =
              "Each counter comes from its cheapest working source. The rings go to --ring DIR, else to\n"
              "/run/rdmascope, else to /dev/shm/rdmascope-UID; the other commands find them in the last two.",
          .examples = {"rdmascope run",
                       "rdmascope run --device mlx5_0 --counters 'cnp_*,rx_bytes' --period 200us --cores 5",
                       "rdmascope run --demo --ring /dev/shm/demo --duration 1s"},
          .groups = cli::kLive,
          .options = {{"group", "NAME", "Let this group read the rings"},
                      {"wait-for-devices", "", "Start even if there is no device yet"},
                      {"no-telemetry", "", "Open no DPDK telemetry socket"}},
          .run = run_engine};
}

}  // namespace rdmascope::commands
