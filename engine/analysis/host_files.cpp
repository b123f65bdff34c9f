#include "engine/analysis/host_files.h"

#include <algorithm>
#include <limits>
#include <list>

#include "engine/base/text.h"
#include "engine/capture/frame_range.h"
#include "engine/capture/paths.h"

namespace rdmascope::analysis {
namespace {

constexpr std::size_t kMostOpenFiles = 16;
constexpr Nanos kEarliest = std::numeric_limits<Nanos>::min();

/// Shows `visit` the streams that begin before the file's first frame, and returns that frame's time.
std::optional<Nanos> read_first_streams(const std::string& path, const capture::PlayOptions& options,
                                        std::function<void(const Schema&)> visit) {
  struct Sink final : FrameSink {
    std::function<void(const Schema&)> visit;
    std::optional<Nanos> first_ns;
    void begin_stream(StreamId /*id*/, const Schema& schema) override { visit(schema); }
    void frames(StreamId /*id*/, const FrameBlock& block) override {
      first_ns = first_ns.value_or(block.headers[0].time_ns);
    }
  } sink;
  if (capture::is_stream(path)) return std::nullopt;
  sink.visit = std::move(visit);
  const auto player = capture::open(path, {.line_rate_bps = options.line_rate_bps});
  while (!sink.first_ns && player->pump(sink)) {
  }
  return sink.first_ns;
}

/// What a host's files share on their way into its analyzer.
struct Reader {
  const FileOptions& files;
  Span window;
  capture::PlayOptions options;
  Analyzer analyzer;
  StreamId next_id = 0;
  Names names;
  std::vector<std::string> warnings;
  std::vector<capture::Event> triggers;

  /// The schema with the role taken from each counter that is not selected.
  Schema narrowed(Schema schema) {
    if (names.hosts.size() < Names::kMostKept) names.hosts.insert(schema.host);
    if (names.devices.size() < Names::kMostKept) names.devices.try_emplace(schema.name, presence_of(schema));
    const bool wanted = wants_host(files, schema.host) && files.selection.wants(presence_of(schema));
    for (Counter& counter : schema.counters) {
      if (names.counters.size() < Names::kMostKept) names.counters.try_emplace(counter.name, counter);
      if (!wanted || !files.selection.wants(counter)) counter.role.clear();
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
    for (const std::string& warning : contents.warnings)
      reader_.warnings.push_back(player_->name() + ": " + warning + (warning.ends_with('?') ? "" : "."));
    capture::add_events(reader_.triggers, contents);
    return false;
  }

  /// All its streams have been played up to this time.
  [[nodiscard]] Nanos position() const {
    Nanos earliest = streams_.empty() ? kEarliest : std::numeric_limits<Nanos>::max();
    for (const auto& [id, stream] : streams_) earliest = std::min(earliest, stream.until_ns);
    return std::max(earliest, preview_.first_ns.value_or(kEarliest));
  }

  void begin_stream(StreamId id, const Schema& schema) override {
    streams_[id] = {reader_.next_id};
    reader_.analyzer.begin_stream(reader_.next_id++, reader_.narrowed(schema));
  }
  void frames(StreamId id, const FrameBlock& block) override {
    Stream& stream = streams_.at(id);
    stream.until_ns = block.headers[block.frames - 1].time_ns;
    const auto too_early = [&](const FrameHeader& header) { return header.time_ns < reader_.window.start_ns; };
    reader_.analyzer.frames(stream.id, capture::frames_between(block, too_early, reader_.window.end_ns));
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

}  // namespace

Preview preview_file(const std::string& path, const capture::PlayOptions& options) {
  Preview preview{path};
  preview.first_ns = read_first_streams(path, options, [&](const Schema& schema) {
    preview.owners.insert(schema.host.empty() ? "/" + schema.device : schema.host);
  });
  return preview;
}

bool wants_host(const FileOptions& files, const std::string& host) {
  const auto matches = [&](const std::string& glob) { return glob_matches(lower_case(glob), lower_case(host)); };
  return files.hosts.empty() || std::ranges::any_of(files.hosts, matches);
}

HostResult analyze_host(std::vector<Preview> previews, const FileOptions& files, Span window,
                        capture::PlayOptions play_options, Analyzer::Options options) {
  capture::Overlaps overlaps;
  options.may_overlap = previews.size() > 1;
  if (options.may_overlap) play_options.overlaps = &overlaps;
  Reader reader{files, window, play_options, Analyzer(std::move(options))};
  std::ranges::stable_sort(previews, {}, &Preview::first_ns);
  for (std::size_t i = 1; i < previews.size(); ++i) {
    read_first_streams(previews[i].path, play_options, [&](const Schema& schema) { reader.analyzer.expect(schema); });
  }

  std::list<OpenFile> open;
  for (auto next = previews.begin(); next != previews.end() || !open.empty();) {
    const auto earliest = open.size() == 1 ? open.begin() : std::ranges::min_element(open, {}, &OpenFile::position);
    if (next != previews.end() && open.size() < kMostOpenFiles &&
        (open.empty() || next->first_ns.value_or(kEarliest) < earliest->position())) {
      open.emplace_back(*next++, reader);
    } else if (!earliest->pump()) {
      open.erase(earliest);
    }
  }
  HostResult result{reader.analyzer.summarise(), std::move(reader.names)};
  result.report.file_warnings = std::move(reader.warnings);
  std::ranges::copy_if(reader.triggers, std::back_inserter(result.report.triggers), [&](const capture::Event& event) {
    return window.overlap({event.from_ns, event.to_ns}) >= 0 && wants_host(files, event.host);
  });
  return result;
}

}  // namespace rdmascope::analysis
