#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <deque>

#include "apps/commands/commands.h"
#include "engine/base/log.h"
#include "engine/base/quantity.h"
#include "engine/base/text.h"
#include "engine/capture/paths.h"
#include "engine/capture/writer.h"
#include "engine/sim/play.h"

namespace rdmascope::commands {
namespace {

/// "20%" of the period, or "5us".
Nanos parse_jitter(std::string_view text, Nanos period) {
  if (text == "0") return 0;
  double percent = 0;
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), percent, std::chars_format::fixed);
  const std::string_view unit(rest, text.end());
  if (error == std::errc() && !unit.empty() && unit != "%") return parse_duration(text);
  if (error == std::errc() && unit == "%" && percent >= 0 && percent < 100) {
    return static_cast<Nanos>(percent / 100 * static_cast<double>(period));
  }
  throw UsageError("give a time such as 5us, or a share of the period from 0% to 99%");
}

sim::Settings settings_from(const cli::Arguments& arguments) {
  sim::Settings settings{.scenario = std::string(sim::find_scenario(*arguments.text("SCENARIO")).name)};
  settings.seed = arguments.number("seed").value_or(settings.seed);
  if (arguments.has("varied")) settings = sim::varied_settings(settings.scenario, settings.seed);
  settings.rate_bps = arguments.parse("line-rate", parse_bit_rate).value_or(settings.rate_bps);
  settings.fan_in = arguments.number("fan-in").value_or(settings.fan_in);
  if (const auto period = arguments.duration("period")) settings.change_period(*period);
  const auto jitter = [&](std::string_view text) { return parse_jitter(text, settings.period_ns); };
  settings.jitter_ns = arguments.parse("jitter", jitter).value_or(settings.jitter_ns);
  settings.duration_ns = arguments.duration("duration").value_or(settings.duration_ns);
  settings.check();
  return settings;
}

/// One capture for all hosts, or one for each.
class Captures final : public FrameSink {
 public:
  Captures(const std::vector<std::string>& paths, capture::Existing existing) {
    for (const std::string& path : paths) writers_.emplace_back(path, existing);
  }

  void begin_stream(StreamId id, const Schema& schema) override {
    writer(id).note(capture::HostClock{schema.host, "simulated", true, 0, 0});
    writer(id).begin_stream(id, schema);
  }
  void frames(StreamId id, const FrameBlock& block) override { writer(id).frames(id, block); }

  void close() {
    for (capture::Writer& each : writers_) each.close();
  }

 private:
  capture::Writer& writer(StreamId id) { return writers_[id % writers_.size()]; }

  std::deque<capture::Writer> writers_;
};

int simulate(const cli::Arguments& arguments) {
  const sim::Settings settings = settings_from(arguments);
  const std::string output = *arguments.text("output");
  capture::check_fit_for_capture(output);
  const std::vector<std::string> hosts = sim::host_names(sim::find_scenario(settings.scenario));
  std::vector<std::string> paths{output};
  if (arguments.has("per-host")) {
    if (capture::is_stream(output))
      throw UsageError("--per-host writes several files; give -o a name to make theirs from");
    paths.clear();
    for (const std::string& host : hosts)
      paths.push_back(std::string(output).insert(capture::extension_at(output), "-" + host));
  }
  const std::string truth_path =
      arguments.text("truth").value_or(capture::is_stream(output) ? "" : output + ".truth.json");
  if (std::ranges::count(paths, truth_path) != 0) throw UsageError("--truth and -o must name different files");

  // A refusal must leave nothing half made.
  const auto existing = arguments.has("force") ? capture::Existing::replace : capture::Existing::refuse;
  for (const std::string& path : paths) capture::check_vacant(path, existing);
  capture::check_vacant(truth_path, existing);
  std::optional<capture::File> truth_file;
  if (arguments.has("truth")) truth_file.emplace(truth_path, existing);
  Captures captures(paths, existing);
  if (!truth_file && !truth_path.empty()) truth_file.emplace(truth_path, existing);

  const std::vector<sim::TrueEpisode> truth = sim::play(settings, captures);
  captures.close();
  if (truth_file) truth_file->write(sim::to_json(settings, truth));

  log::info(fmt::format("simulated {} of {} at {}, read every {}, into {}", format_duration(settings.duration_ns),
                        join(hosts), format_si(static_cast<double>(settings.rate_bps), "b/s"),
                        format_duration(settings.period_ns), output == "-" ? "standard output" : join(paths)));
  if (truth_file) log::info(fmt::format("true episodes: {}, in {}", truth.size(), truth_path));
  if (truth.empty() && settings.scenario != "healthy") {
    log::warn("the run is too short for a disturbance; give a --duration of at least " +
              format_duration(settings.spacing()));
  }
  return 0;
}

}  // namespace

cli::Command simulate_command() {
  static const std::string kDetails = [] {
    std::string text = "Scenarios:";
    for (const sim::Scenario& each : sim::scenarios()) text += fmt::format("\n  {:<20}{}", each.name, each.summary);
    return text;
  }();
  return {.name = "simulate",
          .summary = "Write a capture of a simulated fabric, with its ground truth beside it",
          .details = kDetails,
          .examples = {"rdmascope simulate incast -o incast.rsc && rdmascope analyze incast.rsc",
                       "rdmascope simulate mixed -o run.rsc --per-host --line-rate 400G --period 20us --jitter 30%"},
          .options = {{"output", "FILE", "The capture; - for standard output", 'o', true},
                      {"truth", "FILE", "The ground truth, as JSON (the capture's name, plus .truth.json)"},
                      {"per-host", "", "One capture a host: run.rsc becomes run-node1.rsc and so on"},
                      {"force", "", "Overwrite files"},
                      {"seed", "N", "The same seed gives the same files (1)"},
                      {"line-rate", "RATE", "Of every link, from 10G to 1600G (100G)"},
                      {"fan-in", "N", "How many flows meet, from 2 to 64 (8)"},
                      {"period", "D", "How often each host reads its counters (100us)", 'p'},
                      {"jitter", "D", "How late a read can be: a time, or a share of the period such as 20% (0)"},
                      {"duration", "D", "Simulated time (500ms, or 500 periods if that is longer)"},
                      {"varied", "", "Draw the five options above from the seed, unless they are given"}},
          .operands = {{"SCENARIO", "One of those below"}},
          .run = simulate};
}

}  // namespace rdmascope::commands
