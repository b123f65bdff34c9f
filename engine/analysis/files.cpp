#include "engine/analysis/files.h"

#include <sys/stat.h>

#include <algorithm>
#include <limits>
#include <list>
#include <map>
#include <set>

#include "engine/base/error.h"
#include "engine/capture/paths.h"

namespace rdmascope::analysis {
namespace {

constexpr std::size_t kMostOpenFiles = 16;
constexpr std::size_t kMostNamesKept = 4096;
constexpr std::size_t kMostFileWarnings = 100;
constexpr Nanos kEarliest = std::numeric_limits<Nanos>::min();

/// Whose frames a file holds and when they start, from its first block.
struct Survey final : FrameSink {
  std::string path;
  std::set<std::string> owners;
  Nanos first_ns = kEarliest;

  Survey(std::string file, bool look, const capture::PlayOptions& options) : path(std::move(file)) {
    if (!look || capture::is_stream(path)) return;
    const auto player = capture::open(path, options);
    while (first_ns == kEarliest && player->pump(*this)) {
    }
  }
  void begin_stream(StreamId /*id*/, const Schema& schema) override {
    owners.insert(schema.host.empty() ? "/" + schema.device : schema.host);
  }
  void frames(StreamId /*id*/, const FrameBlock& block) override {
    if (first_ns == kEarliest) first_ns = block.headers[0].time_ns;
  }
};

/// What all files share on their way into the analyzer.
struct Intake {
  const Selection& selection;
  Analyzer analyzer;
  capture::PlayOptions options;
  StreamId next_id = 0;
  std::map<std::string, Presence> devices;
  std::map<std::string, Counter> counters;
  std::vector<std::string> warnings;

  void warn(const std::string& path, const std::string& warning) {
    if (warnings.size() < kMostFileWarnings) warnings.push_back(path + ": " + warning + ".");
  }

  /// The schema with the role taken from each counter that is not selected.
  Schema narrowed(Schema schema) {
    if (devices.size() < kMostNamesKept) devices.try_emplace(schema.name, presence_of(schema));
    const bool wanted = selection.wants(presence_of(schema));
    for (Counter& counter : schema.counters) {
      if (counters.size() < kMostNamesKept) counters.try_emplace(counter.name, counter);
      if (!wanted || !selection.wants(counter)) counter.role.clear();
    }
    return schema;
  }
};

/// One file that is being played.
class Reel final : public FrameSink {
 public:
  Reel(const Survey& survey, Intake& intake)
      : survey_(survey), intake_(intake), player_(capture::open(survey.path, intake.options)) {}

  /// False at the end.
  bool pump() {
    if (player_->pump(*this)) return true;
    const capture::Contents& contents = player_->contents();
    for (const capture::HostClock& clock : contents.clocks) {
      intake_.analyzer.note_clock_error(clock.host,
                                        clock.estimated_error_ns ? clock.estimated_error_ns : clock.max_error_ns);
    }
    for (const std::string& warning : contents.warnings) intake_.warn(player_->name(), warning);
    return false;
  }

  /// All its streams have been played up to this time.
  [[nodiscard]] Nanos position() const {
    Nanos earliest = streams_.empty() ? kEarliest : std::numeric_limits<Nanos>::max();
    for (const auto& [id, stream] : streams_) earliest = std::min(earliest, stream.until_ns);
    return std::max(earliest, survey_.first_ns);
  }

  void begin_stream(StreamId id, const Schema& schema) override {
    streams_[id] = {intake_.next_id};
    intake_.analyzer.begin_stream(intake_.next_id++, intake_.narrowed(schema));
  }
  void frames(StreamId id, const FrameBlock& block) override {
    Stream& stream = streams_.at(id);
    stream.until_ns = block.headers[block.frames - 1].time_ns;
    intake_.analyzer.frames(stream.id, block);
  }
  void end_stream(StreamId id) override {
    if (const auto ended = streams_.extract(id)) intake_.analyzer.end_stream(ended.mapped().id);
  }

 private:
  struct Stream {
    StreamId id = 0;
    Nanos until_ns = kEarliest;
  };

  const Survey& survey_;
  Intake& intake_;
  std::unique_ptr<capture::Player> player_;
  std::map<StreamId, Stream> streams_;
};

/// Plays files side by side where they overlap in time.
void play_together(std::vector<const Survey*> files, Intake& intake) {
  std::ranges::stable_sort(files, {}, &Survey::first_ns);
  std::list<Reel> open;
  for (auto next = files.begin(); next != files.end() || !open.empty();) {
    const auto hindmost = open.size() == 1 ? open.begin() : std::ranges::min_element(open, {}, &Reel::position);
    if (next != files.end() && open.size() < kMostOpenFiles &&
        (open.empty() || (*next)->first_ns < hindmost->position())) {
      open.emplace_back(**next++, intake);
    } else if (!hindmost->pump()) {
      open.erase(hindmost);
    }
  }
  intake.analyzer.flush();
}

bool is_empty_file(const std::string& path) {
  struct stat found {};
  return path != "-" && ::stat(path.c_str(), &found) == 0 && S_ISREG(found.st_mode) && found.st_size == 0;
}

template <class Map>
auto values_of(const Map& map) {
  std::vector<typename Map::mapped_type> values;
  for (const auto& [key, value] : map) values.push_back(value);
  return values;
}

}  // namespace

Report analyze_files(std::span<const std::string> paths, const Selection& selection,
                     const capture::PlayOptions& play_options, Analyzer::Options options) {
  const bool several = paths.size() > 1;
  options.may_overlap = several;
  Intake intake{selection, Analyzer(std::move(options)), play_options};
  capture::Overlaps overlaps;
  if (several) intake.options.overlaps = &overlaps;
  std::vector<Survey> surveys;
  surveys.reserve(paths.size());
  for (const std::string& path : paths) {
    // A full disk or a loss of power leaves the last file of a rotation so.
    if (several && is_empty_file(path)) {
      intake.warn(path, "it is empty, and was skipped");
    } else {
      surveys.emplace_back(path, several, play_options);
    }
  }

  const bool mixed = std::ranges::any_of(surveys, [](const Survey& survey) { return survey.owners.size() > 1; });
  std::map<std::string, std::vector<const Survey*>> by_owner;
  for (const Survey& survey : surveys) {
    by_owner[mixed || survey.owners.empty() ? "" : *survey.owners.begin()].push_back(&survey);
  }
  for (const auto& [owner, files] : by_owner) play_together(files, intake);

  const std::string subject = several ? "the files have" : paths.front() + " has";
  const std::string first_warning = intake.warnings.empty() ? "" : ". " + intake.warnings.front();
  if (intake.devices.empty()) {
    throw Error(subject + " no frames" +
                (first_warning.empty() ? ", as when a flight recorder has seen no event" : first_warning));
  }
  if (intake.devices.size() < kMostNamesKept) selection.check_devices(values_of(intake.devices));
  if (intake.counters.size() < kMostNamesKept) selection.check_counters(values_of(intake.counters));
  Report report = intake.analyzer.finish();
  if (report.ports.empty()) {
    const bool selected = !selection.devices.empty() || !selection.excluded.empty() || !selection.counters.empty();
    throw Error(subject + (selected ? ", among what was selected," : "") +
                " no counter of traffic or congestion; analyze needs some of rx_bytes, tx_bytes, ecn_marked_rx, "
                "cnp_sent, cnp_handled, pause_rx and the like, by role or by kernel name" +
                first_warning);
  }
  report.caveats.insert(report.caveats.begin(), intake.warnings.begin(), intake.warnings.end());
  return report;
}

}  // namespace rdmascope::analysis
