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
struct Preview final : FrameSink {
  std::string path;
  std::set<std::string> owners;
  Nanos first_ns = kEarliest;
  Analyzer* analyzer;

  Preview(std::string file, Analyzer& to_tell, const capture::PlayOptions& options)
      : path(std::move(file)), analyzer(&to_tell) {
    if (capture::is_stream(path)) return;
    const auto player = capture::open(path, options);
    while (first_ns == kEarliest && player->pump(*this)) {
    }
  }
  void begin_stream(StreamId /*id*/, const Schema& schema) override {
    owners.insert(schema.host.empty() ? "/" + schema.device : schema.host);
    analyzer->expect(schema);
  }
  void frames(StreamId /*id*/, const FrameBlock& block) override {
    if (first_ns == kEarliest) first_ns = block.headers[0].time_ns;
  }
};

/// What all files share on their way into the analyzer.
struct Reader {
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
class OpenFile final : public FrameSink {
 public:
  OpenFile(const Preview& preview, Reader& reader)
      : preview_(preview), reader_(reader), player_(capture::open(preview.path, reader.options)) {}

  /// False at the end.
  bool pump() {
    if (player_->pump(*this)) return true;
    const capture::Contents& contents = player_->contents();
    for (const capture::HostClock& clock : contents.clocks) {
      reader_.analyzer.note_clock_error(clock.host,
                                        clock.estimated_error_ns ? clock.estimated_error_ns : clock.max_error_ns);
    }
    for (const std::string& warning : contents.warnings) reader_.warn(player_->name(), warning);
    return false;
  }

  /// All its streams have been played up to this time.
  [[nodiscard]] Nanos position() const {
    Nanos earliest = streams_.empty() ? kEarliest : std::numeric_limits<Nanos>::max();
    for (const auto& [id, stream] : streams_) earliest = std::min(earliest, stream.until_ns);
    return std::max(earliest, preview_.first_ns);
  }

  void begin_stream(StreamId id, const Schema& schema) override {
    streams_[id] = {reader_.next_id};
    reader_.analyzer.begin_stream(reader_.next_id++, reader_.narrowed(schema));
  }
  void frames(StreamId id, const FrameBlock& block) override {
    Stream& stream = streams_.at(id);
    stream.until_ns = block.headers[block.frames - 1].time_ns;
    reader_.analyzer.frames(stream.id, block);
  }
  void end_stream(StreamId id) override {
    if (const auto ended = streams_.extract(id)) reader_.analyzer.end_stream(ended.mapped().id);
  }

 private:
  struct Stream {
    StreamId id = 0;
    Nanos until_ns = kEarliest;
  };

  const Preview& preview_;
  Reader& reader_;
  std::unique_ptr<capture::Player> player_;
  std::map<StreamId, Stream> streams_;
};

/// Plays files side by side where they overlap in time.
void play_together(std::vector<const Preview*> files, Reader& reader) {
  std::ranges::stable_sort(files, {}, &Preview::first_ns);
  std::list<OpenFile> open;
  for (auto next = files.begin(); next != files.end() || !open.empty();) {
    const auto earliest = open.size() == 1 ? open.begin() : std::ranges::min_element(open, {}, &OpenFile::position);
    if (next != files.end() && open.size() < kMostOpenFiles &&
        (open.empty() || (*next)->first_ns < earliest->position())) {
      open.emplace_back(**next++, reader);
    } else if (!earliest->pump()) {
      open.erase(earliest);
    }
  }
  reader.analyzer.flush();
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
  Reader reader{selection, Analyzer(std::move(options)), play_options};
  capture::Overlaps overlaps;
  if (several) reader.options.overlaps = &overlaps;
  std::vector<Preview> previews;
  previews.reserve(paths.size());
  for (const std::string& path : paths) {
    // A full disk or a loss of power leaves the last file of a rotation so.
    if (several && is_empty_file(path)) {
      reader.warn(path, "it is empty, and was skipped");
    } else {
      previews.emplace_back(path, reader.analyzer, play_options);
    }
  }

  const bool mixed = std::ranges::any_of(previews, [](const Preview& preview) { return preview.owners.size() > 1; });
  std::map<std::string, std::vector<const Preview*>> by_owner;
  for (const Preview& preview : previews) {
    by_owner[mixed || preview.owners.empty() ? "" : *preview.owners.begin()].push_back(&preview);
  }
  for (const auto& [owner, files] : by_owner) play_together(files, reader);

  const std::string subject = several ? "the files have" : paths.front() + " has";
  const std::string first_warning = reader.warnings.empty() ? "" : ". " + reader.warnings.front();
  if (reader.devices.empty()) {
    throw Error(subject + " no frames" +
                (first_warning.empty() ? ", as when a flight recorder has seen no event" : first_warning));
  }
  if (reader.devices.size() < kMostNamesKept) selection.check_devices(values_of(reader.devices));
  if (reader.counters.size() < kMostNamesKept) selection.check_counters(values_of(reader.counters));
  Report report = reader.analyzer.finish();
  if (report.ports.empty()) {
    const bool selected = !selection.devices.empty() || !selection.excluded.empty() || !selection.counters.empty();
    throw Error(
        subject + (selected ? ", among what was selected," : "") +
        " no counter of traffic or congestion, nor of errors; analyze needs some of rx_bytes, tx_bytes, ecn_marked_rx, "
        "cnp_sent, cnp_handled, pause_rx and the like, by role or by kernel name" +
        first_warning);
  }
  report.file_warnings = std::move(reader.warnings);
  return report;
}

}  // namespace rdmascope::analysis
