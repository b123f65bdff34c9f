#include "engine/poll/telemetry.h"

#include <rte_telemetry.h>
#include <rte_version.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <mutex>
#include <set>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/ring/files.h"
#include "engine/ring/reader.h"

namespace rdmascope::poll::telemetry {
namespace {

// A reply holds 16 KiB and silently loses the rest, so long lists come in pages.
constexpr std::size_t kStreamsAPage = 200;
constexpr std::size_t kPollersAPage = 40;
constexpr std::size_t kCounterBytesAPage = 11'000;
constexpr std::size_t kLongestKey = 58;

struct Subject {
  std::mutex mutex;
  ListStreams streams;
  std::string directory;
};

// Never destroyed, since DPDK's threads never end.
Subject& subject() {
  static auto* const instance = new Subject;
  return *instance;
}

class Dict {
 public:
  explicit Dict(rte_tel_data* data) : data_(data) { rte_tel_data_start_dict(data_); }

  void text(const std::string& name, std::string_view value) {
    rte_tel_data_add_dict_string(data_, key(name).c_str(), printable(value).c_str());
  }
  void number(const std::string& name, std::uint64_t value) {
#if RTE_VERSION >= RTE_VERSION_NUM(23, 3, 0, 0)
    rte_tel_data_add_dict_uint(data_, key(name).c_str(), value);
#else
    rte_tel_data_add_dict_u64(data_, key(name).c_str(), value);
#endif
  }
  [[nodiscard]] Dict child(const std::string& name) {
    rte_tel_data* data = rte_tel_data_alloc();
    if (data == nullptr) throw std::bad_alloc();
    const Dict child(data);
    rte_tel_data_add_dict_container(data_, key(name).c_str(), data, 0);
    return child;
  }

 private:
  /// DPDK takes only short keys of letters, digits and underscores. Two names never come to share one.
  std::string key(const std::string& name) {
    std::string plain = name.substr(0, kLongestKey);
    std::ranges::replace_if(
        plain, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
    std::string unique = plain;
    for (int copy = 2; !keys_.insert(unique).second; ++copy) unique = plain + "_" + std::to_string(copy);
    return unique;
  }

  rte_tel_data* data_;
  std::set<std::string> keys_;
};

using Streams = std::vector<Engine::StreamState>;

std::size_t first_of_page(std::string_view text) {
  const auto first = text.empty() ? 0 : parse_unsigned(text);
  if (!first || *first > UINT32_MAX)
    throw Error("'" + std::string(text) + "' is not the number of a page's first entry");
  return *first;
}

void list_streams(const Streams& streams, std::string_view parameter, rte_tel_data* reply) {
  const std::size_t first = first_of_page(parameter);
  rte_tel_data_start_array(reply, RTE_TEL_STRING_VAL);
  for (std::size_t i = first; i < std::min(streams.size(), first + kStreamsAPage); ++i) {
    rte_tel_data_add_array_string(reply, printable(streams[i].schema.name).c_str());
  }
}

void add_frame(Dict& reply, const Schema& schema, std::size_t first) {
  ring::Reader reader(subject().directory + "/" + ring::file_name_of(schema.name));
  const std::vector<Counter>& counters = reader.schema().counters;
  FrameHeader header;
  std::vector<std::uint64_t> totals(counters.size());
  std::vector<Flags> flags(counters.size());
  if (!reader.latest({&header, totals.data(), flags.data()})) return;
  reply.number("seq", header.seq);
  reply.number("time_ns", header.time_ns);
  reply.number("read_ns", header.read_ns);
  Dict values = reply.child("values");
  Dict flagged = reply.child("flags");
  std::size_t bytes = 0;
  for (std::size_t i = first; i < counters.size(); ++i) {
    if (bytes > kCounterBytesAPage || i - first == RTE_TEL_MAX_DICT_ENTRIES) return reply.number("next", i);
    std::vector<std::string> names;
    for (const auto& [flag, name] : kFlagNames) {
      if ((flags[i] & flag) != 0) names.emplace_back(name);
    }
    if ((flags[i] & kMissing) == 0) values.number(counters[i].name, totals[i]);
    if (!names.empty()) flagged.text(counters[i].name, join(names, ","));
    bytes += (std::min(counters[i].name.size(), kLongestKey) + 32) * (names.empty() ? 1 : 2);
  }
}

void show_stats(const Streams& streams, std::string_view parameter, rte_tel_data* data) {
  const std::string_view name = parameter.substr(0, parameter.find(','));
  const auto stream = std::ranges::find_if(streams, [&](const auto& each) { return each.schema.name == name; });
  if (stream == streams.end()) throw Error("no such stream; give one that /rdmascope/streams lists");
  const std::size_t first = first_of_page(parameter.substr(std::min(name.size() + 1, parameter.size())));
  Dict reply(data);
  reply.text("stream", name);
  reply.text("state", to_string(stream->status.state));
  reply.number("simulated", stream->schema.simulated ? 1 : 0);
  reply.number("period_ns", stream->schema.period_ns);
  reply.number("read_cost_ns", stream->schema.read_cost_ns);
  reply.number("refresh_ns", stream->schema.refresh_ns());
  reply.number("missed_deadlines", stream->status.missed_deadlines);
  add_frame(reply, stream->schema, first);
}

void list_pollers(const Streams& streams, std::string_view parameter, rte_tel_data* data) {
  std::map<std::string, std::vector<const Engine::StreamState*>> pollers;
  for (const auto& stream : streams) {
    const Schema& schema = stream.schema;
    pollers[stream.lcore ? "lcore_cpu" + std::to_string(stream.status.cpu) : schema.device + "_" + schema.source]
        .push_back(&stream);
  }
  const std::size_t first = first_of_page(parameter);
  Dict reply(data);
  std::size_t index = 0;
  for (const auto& [name, own] : pollers) {
    ++index;
    if (index <= first || index > first + kPollersAPage) continue;
    std::uint64_t frames = 0;
    std::uint64_t missed = 0;
    std::uint64_t stalled = 0;
    for (const auto* stream : own) {
      frames += stream->status.published;
      missed += stream->status.missed_deadlines;
      stalled += stream->status.state == ring::WriterState::stalled ? 1 : 0;
    }
    Dict poller = reply.child(name);
    poller.text("kind", own.front()->lcore ? "lcore" : "thread");
    poller.number("cpu", own.front()->status.cpu);
    poller.number("streams", own.size());
    poller.number("stalled_streams", stalled);
    poller.number("frames", frames);
    poller.number("missed_deadlines", missed);
  }
}

template <auto kAnswer>
int command(const char* /*name*/, const char* parameter, rte_tel_data* reply) noexcept {
  const std::scoped_lock lock(subject().mutex);
  if (!subject().streams) return -ENODEV;
  try {
    kAnswer(subject().streams(), parameter != nullptr ? parameter : "", reply);
  } catch (const std::exception& error) {
    rte_tel_data_start_dict(reply);
    rte_tel_data_add_dict_string(reply, "error", printable(error.what()).c_str());
  }
  return 0;
}

/// At load, as DPDK's own libraries do: its table of commands moves as it grows, so it must be whole before the socket
/// opens.
[[gnu::constructor]] void register_commands() {
  rte_telemetry_register_cmd("/rdmascope/streams", command<list_streams>, "Lists the streams. Parameters: [first]");
  rte_telemetry_register_cmd("/rdmascope/stats", command<show_stats>,
                             "A stream's latest frame. Parameters: stream[,first]");
  rte_telemetry_register_cmd("/rdmascope/pollers", command<list_pollers>, "Lists the pollers. Parameters: [first]");
}

}  // namespace

void describe(ListStreams streams, std::string directory) {
  const std::scoped_lock lock(subject().mutex);
  subject().streams = std::move(streams);
  subject().directory = std::move(directory);
}

}  // namespace rdmascope::poll::telemetry
