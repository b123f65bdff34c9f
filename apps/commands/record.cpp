#include <algorithm>
#include <optional>
#include <utility>

#include "apps/commands/commands.h"
#include "apps/recorder/recorder.h"
#include "engine/base/host.h"
#include "engine/base/quantity.h"
#include "engine/capture/paths.h"

namespace rdmascope::commands {
namespace {

constexpr std::uint64_t kSmallestFile = 4096;
constexpr std::uint64_t kFilesUnderACap = 8;
constexpr std::uint64_t kSmallestHistory = std::uint64_t{64} << 10;
constexpr std::uint64_t kUsualHistory = std::uint64_t{256} << 20;
constexpr Nanos kLongestWindow = 86400 * kSecond;

std::optional<std::uint64_t> size_of(const cli::Arguments& arguments, std::string_view name, std::uint64_t least) {
  return arguments.parse(name, [&](const std::string& text) {
    const std::uint64_t size = parse_size(text);
    if (size < least) throw UsageError("'" + text + "' is too small; give at least " + format_size(least));
    return size;
  });
}

std::optional<Nanos> window_of(const cli::Arguments& arguments, std::string_view name) {
  return arguments.parse(name, [](const std::string& text) {
    const Nanos length = text == "0" ? 0 : parse_duration(text);
    if (length > kLongestWindow) throw UsageError("'" + text + "' is too long; give at most a day");
    return length;
  });
}

record::Archive::Options archive_options(const cli::Arguments& arguments, bool flight) {
  record::Archive::Options options{
      .names = {*arguments.text("output"), host_name()},
      .existing = arguments.has("force") ? capture::Existing::replace : capture::Existing::refuse,
      .rotate_time = arguments.duration("rotate-time", 10 * kMillisecond).value_or(0),
      .max_disk = size_of(arguments, "max-disk", kFilesUnderACap * kSmallestFile).value_or(0)};
  options.rotate_size = size_of(arguments, "rotate-size", kSmallestFile).value_or(options.max_disk / kFilesUnderACap);
  if (options.max_disk != 0 && options.rotate_size > options.max_disk / 2) {
    throw UsageError("max-disk", "",
                     "--max-disk must be at least twice --rotate-size, since whole files are deleted to stay under it");
  }
  options.file_per_window = flight && options.names.has_time();
  const std::string path = options.names.pattern();
  capture::check_fit_for_capture(path);
  if (!options.rotates() && !options.names.has_time()) {
    capture::check_vacant(path, options.existing);
  } else if (capture::is_stream(path)) {
    throw UsageError("rotation writes several files; give -o a name to make theirs from");
  }
  return options;
}

/// Nothing if everything is to be recorded.
std::optional<record::FlightRecorder::Options> flight_options(const cli::Arguments& arguments) {
  if (!arguments.has("trigger") && !arguments.has("pre") && !arguments.has("post")) {
    if (!arguments.has("holdoff") && !arguments.has("history-size")) return std::nullopt;
    throw UsageError(arguments.has("holdoff") ? "holdoff" : "history-size", "",
                     "--holdoff and --history-size are for the flight recorder; add --trigger, --pre or --post");
  }
  record::FlightRecorder::Options options{
      .pre = window_of(arguments, "pre").value_or(2 * kSecond),
      .post = window_of(arguments, "post").value_or(kSecond),
      .history_bytes = size_of(arguments, "history-size", kSmallestHistory).value_or(kUsualHistory)};
  options.holdoff = std::max(window_of(arguments, "holdoff").value_or(options.post), kMillisecond);
  for (const std::string& text : arguments.all("trigger")) options.triggers.push_back(record::parse_trigger(text));
  return options;
}

int record_frames(const cli::Arguments& arguments) {
  if (!arguments.has("output")) throw UsageError("--output is required; see 'rdmascope record --help'");
  auto flight = flight_options(arguments);
  const record::Archive::Options files = archive_options(arguments, flight.has_value());
  cli::Session session(arguments, cli::Session::Purpose::watch);
  recorder::run(session, files, std::move(flight));
  return 0;
}

}  // namespace

cli::Command record_command() {
  return {
      .name = "record",
      .summary = "Write a capture: all the time, or only around events",
      .details =
          "With --trigger, --pre or --post it is a flight recorder: it keeps the recent past in memory, and\n"
          "writes all ports around each event. 'rdmascope trigger' and SIGUSR1 make an event too.\n"
          "A trigger is NAME > VALUE [for DURATION] [on DEVICE]. NAME is a role or a counter, and the sign\n"
          "may also be >=, < or <=. VALUE is a rate (50k/s, 90Gb/s), a share of the line rate or of time\n"
          "(80%), 0, or a gauge's level. 'rises above VALUE', 'falls below VALUE' and 'stops' fire once for\n"
          "each change. In FILE, {host} and {time} are filled in; with {time}, each event has its own file.",
      .examples = {"rdmascope record --demo -o demo.rsc --duration 2s",
                   "rdmascope record -o ports.rsc --rotate-time 1h --max-disk 10G",
                   "rdmascope record -o storms.rsc --trigger 'cnp_sent > 50k/s for 200us' --pre 2s --post 1s",
                   "rdmascope record -o {host}-{time}.rsc --trigger 'tx_bytes stops for 10s' --pre 30s"},
      .groups = cli::kLive,
      .options = {{"output", "FILE", "The capture (required); - for standard output", 'o'},
                  {"force", "", "Overwrite FILE if it exists, unless it is being written"},
                  {"rotate-size", "SIZE", "Start a new file at this size: run.rsc becomes run.000001.rsc and so on"},
                  {"rotate-time", "D", "Start a new file after this long"},
                  {"max-disk", "SIZE",
                   "Rotate, and stay under this size by deleting the oldest files, earlier runs' too"},
                  {"trigger", "EXPR", "Write only around the moments when this holds. Repeatable: any one will do"},
                  {"pre", "D", "How much to write from before an event (2s)"},
                  {"post", "D", "How much to write from after it (1s)"},
                  {"holdoff", "D", "Ignore further events for this long after one (as --post)"},
                  {"history-size", "SIZE", "The most memory for the compressed past (256M)"},
                  cli::kWaitForEngineOption},
      .run = record_frames};
}

}  // namespace rdmascope::commands
