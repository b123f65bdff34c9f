// Plays captures for _capture.py, block by block. Private to the module, so it is no ABI.
#include <array>
#include <deque>
#include <map>
#include <memory>
#include <vector>

#include "engine/capture/player.h"
#include "engine/ring/client/c_types.h"
#include "engine/ring/client/failure.h"

using namespace rdmascope;

/// Valid until the next call. No frames means that the stream has ended.
struct CBlock {
  const rdmascope_stream* stream;
  std::uint32_t stream_id;
  std::uint32_t frames;
  std::array<const void*, 4> arrays;  ///< Headers, values, flags and PMA views.
};

/// Turns a player's pushes into pulls.
class Playback final : public FrameSink {
 public:
  explicit Playback(const char* path) : player_(capture::open(path)) {}

  [[nodiscard]] bool next(CBlock& block) {
    while (queue_.empty() && playing_) {
      queued_.clear();
      playing_ = player_->pump(*this);
    }
    if (queue_.empty()) return false;
    current_ = std::move(queue_.front());
    queue_.pop_front();
    block = {current_.stream->get(),
             current_.id,
             static_cast<std::uint32_t>(current_.headers.size()),
             {current_.headers.data(), current_.values.data(), current_.flags.data(), current_.pma.data()}};
    return true;
  }

  [[nodiscard]] const char* warning(std::size_t index) const {
    const std::vector<std::string>& warnings = player_->contents().warnings;
    return index < warnings.size() ? warnings[index].c_str() : nullptr;
  }

 private:
  struct Block {
    StreamId id = 0;
    std::shared_ptr<const ring::CStream> stream;
    std::vector<rdmascope_frame> headers;
    std::vector<std::uint64_t> values;
    std::vector<Flags> flags;
    std::vector<PmaView> pma;
  };

  void begin_stream(StreamId id, const Schema& schema) override {
    streams_[id] = std::make_shared<ring::CStream>(schema);
  }

  void frames(StreamId id, const FrameBlock& block) override {
    if (block.frames == 0) return;
    // A CSV file interleaves its streams row by row, and Python pays for each block.
    const auto [place, fresh] = queued_.try_emplace(id, nullptr);
    if (fresh) place->second = &queue_.emplace_back(Block{id, streams_.at(id)});
    Block& copy = *place->second;
    for (std::size_t i = 0; i < block.frames; ++i) copy.headers.push_back(ring::to_c(block.headers[i]));
    copy.values.insert(copy.values.end(), block.values, block.values_of(block.frames));
    copy.flags.insert(copy.flags.end(), block.flags, block.flags_of(block.frames));
    if (block.pma != nullptr) copy.pma.insert(copy.pma.end(), block.pma, block.pma + block.frames);
    if (copy.stream->get()->pma_view != 0) copy.pma.resize(copy.headers.size());
  }

  void end_stream(StreamId id) override {
    queue_.push_back({id, streams_.at(id)});
    streams_.erase(id);
  }

  std::unique_ptr<capture::Player> player_;
  bool playing_ = true;
  std::map<StreamId, std::shared_ptr<const ring::CStream>> streams_;
  std::deque<Block> queue_;
  std::map<StreamId, Block*> queued_;  ///< Each stream's block from the current pump.
  Block current_;
};

extern "C" {

const char* rdmascope_capture_error() { return ring::last_failure(); }

int rdmascope_capture_open(const char* path, Playback** playback) {
  return ring::shielded([&] {
    *playback = new Playback(path);
    return 0;
  });
}

int rdmascope_capture_next(Playback* playback, CBlock* block) {
  return ring::shielded([&] { return playback->next(*block) ? 1 : 0; });
}

const char* rdmascope_capture_warning(const Playback* playback, std::size_t index) { return playback->warning(index); }

void rdmascope_capture_close(Playback* playback) { delete playback; }

}  // extern "C"
