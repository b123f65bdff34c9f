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
    const auto append = [](auto& all, const auto& items) {
      const std::size_t room = Contents::kMostListed - all.size();
      std::copy_n(items.begin(), std::min(items.size(), room), std::back_inserter(all));
    };
    append(contents_.clocks, more.clocks);
    append(contents_.events, more.events);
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
