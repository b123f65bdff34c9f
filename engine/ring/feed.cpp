#include "engine/ring/feed.h"

#include <algorithm>
#include <cerrno>
#include <limits>
#include <map>
#include <optional>
#include <utility>

#include "engine/base/fd_limit.h"
#include "engine/base/log.h"
#include "engine/ring/directory_watch.h"
#include "engine/ring/feed_pace.h"
#include "engine/ring/files.h"
#include "engine/ring/tap.h"

namespace rdmascope::ring {
namespace {

constexpr Nanos kForever = std::numeric_limits<Nanos>::max();
/// Streams take turns at delivering this much of their time.
constexpr Nanos kSlice = 10 * kMillisecond;
/// A pump passes on at most this many full blocks of each stream.
constexpr std::size_t kBlocksInPump = 16;

/// A file of the directory. One that is damaged stays, so that it is not opened again and its successor can count the
/// frames that it lost.
struct Entry {
  Tap tap;
  std::optional<StreamId> id;  ///< Set while a sink has the stream open.
  bool damaged = false;
  std::size_t allowance = 0;  ///< The frames that it may still deliver in this pump.

  [[nodiscard]] bool feeds() const noexcept { return tap.selected() && !damaged; }
};

struct Turn {
  Nanos time;
  Entry* entry;
  /// Makes the standard heap yield the earliest.
  bool operator<(const Turn& other) const noexcept { return time > other.time; }
};

}  // namespace

struct Feed::State {
  std::string directory;
  Selection selection;
  std::map<std::string, Entry> entries;           ///< By file name.
  std::map<std::string, std::string> complaints;  ///< What was last logged about each file.
  std::vector<Entry*> feeding;
  bool unannounced = false;  ///< Some of `feeding` have not begun.
  StreamId next_id = 0;

  BlockBuffer buffer;
  std::vector<Turn> turns;
  bool behind = false;  ///< A ring had more than its allowance, so the next pump must not wait.

  DirectoryWatch watch;
  FeedPace pace;

  [[nodiscard]] std::optional<Reader> open(const std::string& name);
  void open_new(const std::vector<std::string>& names);
  void take_stock();
  void announce(FrameSink& sink);
  [[nodiscard]] std::size_t follow_changes(FrameSink& sink);
  [[nodiscard]] std::size_t retire(Entry& entry, FrameSink& sink);
  [[nodiscard]] std::size_t pass_block(Entry& entry, FrameSink& sink, Nanos until);
  [[nodiscard]] std::size_t deliver(FrameSink& sink);
  [[nodiscard]] std::size_t visit(FrameSink& sink);
};

std::optional<Reader> Feed::State::open(const std::string& name) {
  const std::string path = directory + '/' + name;
  try {
    Reader reader(path);
    complaints.erase(name);
    reader.seek_first();
    return reader;
  } catch (const Error& error) {
    const bool still_there = id_of(path).has_value();
    if (still_there && std::exchange(complaints[name], error.what()) != error.what()) log::warn(error.what());
    return std::nullopt;
  }
}

void Feed::State::open_new(const std::vector<std::string>& names) {
  std::erase_if(complaints, [&](const auto& complaint) { return !std::ranges::binary_search(names, complaint.first); });
  for (const std::string& name : names) {
    if (entries.contains(name)) continue;
    if (auto reader = open(name)) entries.emplace(name, Entry{Tap(std::move(*reader), selection)});
  }
}

/// Lists the rings to read, and sets the pace by them.
void Feed::State::take_stock() {
  feeding.clear();
  auto history = static_cast<double>(kForever);
  for (auto& [name, entry] : entries) {
    if (!entry.feeds()) continue;
    feeding.push_back(&entry);
    unannounced = unannounced || !entry.id;
    const Reader& reader = entry.tap.reader();
    history =
        std::min(history, static_cast<double>(reader.capacity()) * static_cast<double>(reader.schema().period_ns));
  }
  pace.fit(feeding.size(), history);
}

void Feed::State::announce(FrameSink& sink) {
  if (!unannounced) return;
  for (Entry* entry : feeding) {
    if (entry->id) continue;
    sink.begin_stream(next_id, entry->tap.schema());
    entry->id = next_id++;
  }
  unannounced = false;
}

std::size_t Feed::State::pass_block(Entry& entry, FrameSink& sink, Nanos until) {
  const FrameBlock block = entry.tap.read_block(buffer, until);
  if (block.frames != 0) sink.frames(*entry.id, block);
  return block.frames;
}

/// Passes on what the ring still holds, and ends its stream.
std::size_t Feed::State::retire(Entry& entry, FrameSink& sink) {
  if (!entry.id) return 0;
  std::size_t total = 0;
  while (total <= entry.tap.reader().capacity()) {
    const std::size_t frames = pass_block(entry, sink, kForever);
    if (frames == 0) break;
    total += frames;
  }
  sink.end_stream(*std::exchange(entry.id, std::nullopt));
  return total;
}

std::size_t Feed::State::follow_changes(FrameSink& sink) {
  // If a sink throws, nothing may be left pointing at an entry that has gone.
  feeding.clear();
  std::size_t frames = 0;
  for (auto next = entries.begin(); next != entries.end();) {
    const auto current = next++;
    auto& [name, entry] = *current;
    Reader& reader = entry.tap.reader();
    if (!entry.damaged && reader.damaged()) {
      entry.damaged = true;
      if (entry.id) log::warn(reader.path() + " was truncated or overwritten; waiting for the engine to replace it");
      frames += retire(entry, sink);
    }
    const Reader::Fate fate = reader.fate();
    if (fate == Reader::Fate::current) continue;
    // A writer goes on filling a deleted file until it notices.
    const bool running = reader.status().state <= WriterState::stalled;
    if (fate == Reader::Fate::removed && running) continue;

    frames += retire(entry, sink);
    if (std::optional<Reader> successor = open(name)) {
      successor->resume_from(reader);
      entry = Entry{Tap(std::move(*successor), selection)};
    } else {
      entries.erase(current);
    }
  }
  try {
    open_new(list_rings(directory));
  } catch (const SystemError& error) {
    // A directory that is gone may come back with the next engine.
    if (error.code() != ENOENT && std::exchange(complaints["."], error.what()) != error.what()) log::warn(error.what());
  }
  take_stock();
  announce(sink);
  watch.inspected(monotonic_now());
  return frames;
}

/// Merges the rings by time, a slice at a turn.
std::size_t Feed::State::deliver(FrameSink& sink) {
  turns.clear();
  for (Entry* entry : feeding) {
    const std::optional<Nanos> time = entry->tap.reader().next_time();
    if (!time) continue;
    entry->allowance = kBlocksInPump * entry->tap.block_frames();
    turns.push_back({*time, entry});
  }
  std::make_heap(turns.begin(), turns.end());

  std::size_t total = 0;
  while (!turns.empty()) {
    std::pop_heap(turns.begin(), turns.end());
    const auto [time, entry] = turns.back();
    turns.pop_back();
    const Nanos until = std::min(time, kForever - kSlice) + kSlice;
    const std::size_t frames = pass_block(*entry, sink, until);
    total += frames;
    if (frames >= entry->allowance) {
      behind = true;
      continue;
    }
    entry->allowance -= frames;
    // A ring that ran dry waits for the next pump: chasing its writer would make blocks of one frame.
    const std::optional<Nanos> next = entry->tap.reader().next_time();
    if (frames == 0 || !next || (*next <= until && frames < entry->tap.block_frames())) continue;
    turns.push_back({*next, entry});
    std::push_heap(turns.begin(), turns.end());
  }
  return total;
}

std::size_t Feed::State::visit(FrameSink& sink) {
  const Nanos now = monotonic_now();
  behind = false;
  announce(sink);
  std::size_t frames = deliver(sink);
  // Always look before returning nothing: a caller may take that to mean that an ended engine left no more.
  if (watch.needs_inspection(directory, now, frames == 0)) {
    frames += follow_changes(sink);
    frames += deliver(sink);
  }
  pace.looked(now, frames != 0, behind);
  return frames;
}

Feed::Feed(std::string directory, Selection selection, Start start)
    : state_(new State{.directory = std::move(directory), .selection = std::move(selection)}) {
  raise_descriptor_limit();  // Each ring takes one.
  try {
    state_->open_new(list_rings(state_->directory));
  } catch (const SystemError& error) {
    if (error.code() == ENOENT)
      throw Error(error.what() + std::string("; start an engine with `rdmascope run --ring`"));
    if (error.code() == EACCES)
      throw Error(error.what() + std::string("; join the group named by its engine's --group"));
    throw;
  }
  for (auto& [name, entry] : state_->entries) {
    Reader& reader = entry.tap.reader();
    start == Start::latest ? reader.seek_latest() : reader.seek_oldest();
  }
  state_->take_stock();
}

Feed::~Feed() = default;

std::size_t Feed::pump(FrameSink& sink, Nanos timeout) {
  const Nanos start = monotonic_now();
  for (Nanos left = timeout;;) {
    const Nanos nap = std::min(state_->pace.due() - monotonic_now(), left);
    const bool interrupted = nap > 0 && !sleep_for(nap);
    const std::size_t frames = state_->visit(sink);
    left = timeout - (monotonic_now() - start);
    if (frames != 0 || interrupted || left <= 0) return frames;
  }
}

void Feed::finish(FrameSink& sink) {
  for (auto& [name, entry] : state_->entries) {
    if (entry.id) sink.end_stream(*std::exchange(entry.id, std::nullopt));
  }
  state_->take_stock();
}

std::vector<Feed::Stream> Feed::streams() const {
  std::vector<Stream> streams;
  StreamId coming = state_->next_id;
  for (const Entry* entry : state_->feeding) {
    const Tap& tap = entry->tap;
    streams.push_back({entry->id ? *entry->id : coming++, &tap.schema(), tap.reader().status(), tap.origins()});
  }
  std::ranges::sort(streams, {}, [](const Stream& stream) -> const std::string& { return stream.schema->name; });
  return streams;
}

std::vector<Schema> Feed::available() const {
  std::vector<Schema> schemas;
  for (const auto& [name, entry] : state_->entries) {
    if (!entry.damaged) schemas.push_back(entry.tap.reader().schema());
  }
  return schemas;
}

bool Feed::engine_running() const {
  // If the directory has been deleted, only the rings that went with it can tell, until their engine has made it again.
  const auto deleted_but_written = [](const auto& entry) {
    const Reader& reader = entry.second.tap.reader();
    return reader.fate() != Reader::Fate::current && reader.status().state <= WriterState::stalled;
  };
  const auto holds_directory = [this] { return engine_running_in(state_->directory); };
  // Asked twice, since the engine may make the directory and stop the old rings between two looks.
  return holds_directory() || std::ranges::any_of(state_->entries, deleted_but_written) || holds_directory();
}

}  // namespace rdmascope::ring
