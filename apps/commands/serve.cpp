#include "apps/cli/session.h"
#include "apps/commands/commands.h"
#include "apps/explain/parameters.h"
#include "apps/serve/exporter.h"
#include "engine/base/log.h"

namespace rdmascope::commands {
namespace {

int serve_metrics(const cli::Arguments& arguments) {
  serve::Exporter::Options options;
  options.address = arguments.parse("listen", serve::parse_address).value_or(options.address);
  options.peak_window = arguments.duration("peak-window", kSecond).value_or(options.peak_window);
  options.node_metrics = !arguments.has("no-node-metrics");
  options.dropped = arguments.list("drop-metrics");
  options.most_owners = arguments.number("max-owners").value_or(options.most_owners);
  options.parameters = explain::parameters_from(arguments);

  // The port first: if it is taken, no device need be opened.
  serve::Exporter exporter(options);
  cli::Session session(arguments, cli::Session::Purpose::watch);
  session.outlive_engine();
  log::info("serving " + exporter.url());
  while (session.pump(exporter.sink())) exporter.answer_scrapes(session.feed());
  return 0;
}

}  // namespace

cli::Command serve_command() {
  return {
      .name = "serve",
      .summary = "Serve Prometheus metrics",
      .details =
          "/metrics has node_exporter's node_infiniband_* series, and under rdmascope_* what a\n"
          "scrape cannot otherwise see: peaks, bursts, time at each utilisation, episodes by cause, and\n"
          "the engine's health. A scrape never touches a device. /healthz is 200 while samples arrive, else 503.",
      .examples = {"rdmascope serve --listen 0.0.0.0:14791", "rdmascope serve --demo"},
      .groups = cli::kLive,
      .options = {{"listen", "HOST:PORT", "Where to listen (127.0.0.1:14791); port 0 takes any that is free"},
                  {"peak-window", "D", "How long a peak is remembered (60s); keep it above the scrape interval"},
                  {"no-node-metrics", "", "Leave out node_infiniband_*, where node_exporter serves them already"},
                  {"drop-metrics", "LIST", "Leave out these metrics: globs, such as 'rdmascope_hardware_*'"},
                  {"max-owners", "N", "How many jobs and pods of a port get series of their own (32)"},
                  explain::kParameterOption},
      .run = serve_metrics,
  };
}

}  // namespace rdmascope::commands
