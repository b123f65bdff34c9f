#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <deque>
#include <filesystem>

#include "apps/commands/commands.h"
#include "engine/base/log.h"
#include "engine/base/quantity.h"
#include "engine/base/text.h"
#include "engine/capture/paths.h"
#include "engine/capture/writer.h"
#include "engine/sim/play.h"
#include "engine/sim/training.h"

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

constexpr Nanos kStepsInRun = 25;

/// An option of the other kind of scenario would do nothing.
void refuse_options(const cli::Arguments& arguments, std::initializer_list<std::string_view> names,
                    std::string_view reason) {
  for (const std::string_view name : names) {
    if (arguments.has(name)) throw UsageError(fmt::format("--{} {}", name, reason));
  }
}

/// The options that all scenarios have, other than the seed and the period.
void take_common_options(const cli::Arguments& arguments, sim::Settings& settings) {
  settings.rate_bps = arguments.parse("line-rate", parse_bit_rate).value_or(settings.rate_bps);
  const auto jitter = [&](std::string_view text) { return parse_jitter(text, settings.period_ns); };
  settings.jitter_ns = arguments.parse("jitter", jitter).value_or(settings.jitter_ns);
  settings.duration_ns = arguments.duration("duration").value_or(settings.duration_ns);
}

sim::Settings settings_from(const cli::Arguments& arguments) {
  sim::Settings settings;
  try {
    settings.scenario = sim::find_scenario(*arguments.text("SCENARIO")).name;
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("{}, {}", error.what(), sim::kTrainingScenario));
  }
  refuse_options(arguments, {"hosts", "rails", "fault", "step", "clock-error"}, "is only for the scenario training");
  settings.seed = arguments.number("seed").value_or(settings.seed);
  if (arguments.has("varied")) settings = sim::varied_settings(settings.scenario, settings.seed);
  settings.fan_in = arguments.number("fan-in").value_or(settings.fan_in);
  if (const auto period = arguments.duration("period")) settings.change_period(*period);
  take_common_options(arguments, settings);
  settings.check();
  return settings;
}

sim::TrainingSettings training_from(const cli::Arguments& arguments) {
  refuse_options(arguments, {"fan-in", "varied"}, "is not for the scenario training");
  sim::TrainingSettings settings;
  settings.hosts = arguments.number("hosts").value_or(settings.hosts);
  settings.rails = arguments.number("rails").value_or(settings.rails);
  const std::vector<std::string> faults(sim::kFaultNames.begin(), sim::kFaultNames.end());
  const std::string fault = arguments.choice("fault", faults).value_or(faults.front());
  settings.fault = static_cast<sim::Fault>(std::ranges::find(faults, fault) - faults.begin());
  settings.step_ns = arguments.duration("step").value_or(settings.step_ns);
  settings.clock_error_ns = arguments.duration("clock-error", 0).value_or(0);
  settings.run.seed = arguments.number("seed").value_or(settings.run.seed);
  settings.run.period_ns = arguments.duration("period").value_or(settings.run.period_ns);
  settings.run.duration_ns = kStepsInRun * std::min(settings.step_ns, 60 * kSecond);
  take_common_options(arguments, settings.run);
  return settings;
}

capture::Existing existing_from(const cli::Arguments& arguments) {
  return arguments.has("force") ? capture::Existing::replace : capture::Existing::refuse;
}

/// Hosts of an earlier, larger run would be read as part of this job.
void check_no_other_hosts(const std::filesystem::path& folder, const std::vector<std::string>& sorted_paths) {
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    if (glob_matches("node[0-9]*.rsc", entry.path().filename()) &&
        !std::ranges::binary_search(sorted_paths, entry.path().string())) {
      throw Error(printable(entry.path().string()) + " is of another run; remove it, or give another directory");
    }
  }
}

int simulate_training(const cli::Arguments& arguments) {
  const sim::TrainingSettings settings = training_from(arguments);
  const sim::Training job(settings);
  const std::filesystem::path folder = *arguments.text("output");
  if (capture::is_stream(folder)) throw UsageError("a training job has a capture for each host; give -o a directory");
  std::vector<std::string> paths;
  for (std::size_t host = 0; host < settings.hosts; ++host) paths.push_back(folder / (job.host_name(host) + ".rsc"));
  const std::string truth_path = arguments.text("truth").value_or(folder / "truth.json");
  if (std::ranges::count(paths, truth_path) != 0) throw UsageError("--truth must not name one of the captures");

  const capture::Existing existing = existing_from(arguments);
  for (const std::string& path : paths) capture::check_vacant(path, existing);
  capture::check_vacant(truth_path, existing);
  check_no_other_hosts(folder, paths);
  if (std::error_code error; !std::filesystem::create_directories(folder, error) && error)
    throw Error(fmt::format("cannot make the directory {}: {}", printable(folder.string()), error.message()));
  capture::File(truth_path, existing).write(job.truth_json());
  for (std::size_t host = 0; host < settings.hosts; ++host) {
    capture::Writer writer(paths[host], existing);
    const Nanos error = settings.clock_error_ns;
    writer.note(capture::HostClock{job.host_name(host), "simulated", true, error, error});
    job.play(host, writer);
    writer.close();
  }
  log::info(fmt::format("simulated {} of a job on {} hosts with {} rail{}, read every {}, into {}; the truth is in {}",
                        format_duration(settings.run.duration_ns), settings.hosts, settings.rails,
                        settings.rails == 1 ? "" : "s", format_duration(settings.run.period_ns), folder.string(),
                        truth_path));
  return 0;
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
  if (arguments.text("SCENARIO") == sim::kTrainingScenario) return simulate_training(arguments);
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
  const capture::Existing existing = existing_from(arguments);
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
    log::warn("the run is too short for an episode; give a --duration of at least " +
              format_duration(settings.spacing()));
  }
  return 0;
}

}  // namespace

cli::Command simulate_command() {
  static const std::string kDetails = [] {
    std::string text = "Scenarios:";
    for (const sim::Scenario& each : sim::scenarios()) text += fmt::format("\n  {:<20}{}", each.name, each.summary);
    return text + fmt::format("\n  {:<20}{}", sim::kTrainingScenario,
                              "A job's steps on any number of hosts and rails, with the --fault of one");
  }();
  return {
      .name = "simulate",
      .summary = "Write a capture of a simulated fabric, with its ground truth beside it",
      .details = kDetails,
      .examples = {"rdmascope simulate incast -o incast.rsc && rdmascope analyze incast.rsc",
                   "rdmascope simulate mixed -o run.rsc --per-host --line-rate 400G --period 20us --jitter 30%",
                   "rdmascope simulate training -o job --hosts 32 --rails 8 --fault late_host"},
      .options = {{"output", "FILE", "The capture; - for standard output. For training, a directory", 'o', true},
                  {"truth", "FILE", "The ground truth, as JSON (the capture's name, plus .truth.json)"},
                  {"per-host", "", "One capture a host: run.rsc becomes run-node1.rsc and so on"},
                  {"force", "", "Overwrite files"},
                  {"seed", "N", "The same seed gives the same files (1)"},
                  {"line-rate", "RATE", "Of every link, from 10G to 1600G (100G)"},
                  {"fan-in", "N", "How many flows meet, from 2 to 64 (8)"},
                  {"period", "D", "How often each host reads its counters (100us)", 'p'},
                  {"jitter", "D", "How late a read can be: a time, or a share of the period such as 20% (0)"},
                  {"duration", "D", "Simulated time (500ms, or 500 periods if that is longer)"},
                  {"varied", "", "Draw the five options above from the seed, unless they are given"},
                  {"hosts", "N", "For training: how many hosts (16)"},
                  {"rails", "N", "For training: how many ports each has (4)"},
                  {"fault", "FAULT", "For training: late_host, slow_sender, slow_rail, dirty_link or none (none)"},
                  {"step", "D", "For training: from one healthy step to the next (20ms). The duration is 25 of them"},
                  {"clock-error", "D", "For training: how far each host's clock may be off (0)"}},
      .operands = {{"SCENARIO", "One of those below"}},
      .run = simulate};
}

}  // namespace rdmascope::commands
