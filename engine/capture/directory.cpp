#include "engine/capture/directory.h"

#include <algorithm>
#include <map>
#include <vector>

#include "engine/capture/paths.h"

namespace rdmascope::capture {
namespace {

class DirectoryPlayer final : public Player, private FrameSink {
 public:
  DirectoryPlayer(const std::string& path, const PlayOptions& options)
      : Player(path), paths_(expand_paths({&path, 1})), options_(options) {}

  bool pump(FrameSink& sink) override {
    sink_ = &sink;
    if (file_ && file_->pump(*this)) return true;
    if (file_) take_contents(*std::exchange(file_, nullptr));
    for (; next_ < paths_.size() && is_empty_file(paths_[next_]); ++next_) warn(paths_[next_] + " is empty");
    if (next_ < paths_.size()) file_ = open(paths_[next_++], options_);
    return file_ != nullptr;
  }

 private:
  void begin_stream(StreamId id, const Schema& schema) override { ids_[id] = announce(*sink_, schema); }
  void frames(StreamId id, const FrameBlock& block) override { deliver(*sink_, ids_.at(id), block); }
  void end_stream(StreamId id) override { sink_->end_stream(ids_.extract(id).mapped()); }

  void take_contents(const Player& file) {
    const Contents& more = file.contents();
    for (const HostClock& clock : more.clocks) note_clock(clock);
    add_events(contents_.events, more);
    const std::size_t room = Contents::kMostListed - contents_.settings.size();
    std::copy_n(more.settings.begin(), std::min(more.settings.size(), room), std::back_inserter(contents_.settings));
    contents_.complete = contents_.complete && more.complete;
    for (const std::string& warning : more.warnings) warn(file.name() + ": " + warning);
  }

  std::vector<std::string> paths_;
  PlayOptions options_;
  std::size_t next_ = 0;
  std::unique_ptr<Player> file_;
  std::map<StreamId, StreamId> ids_;  ///< From the open file's numbers to the directory's.
  FrameSink* sink_ = nullptr;
};

}  // namespace

std::unique_ptr<Player> read_directory(const std::string& path, const PlayOptions& options) {
  return std::make_unique<DirectoryPlayer>(path, options);
}

}  // namespace rdmascope::capture
