#include "engine/model/schema_codec.h"

#include <cstring>
#include <limits>
#include <type_traits>

#include "engine/base/error.h"

namespace rdmascope {
namespace {

// A field is a 1-byte tag, a 4-byte length and that many bytes. Numbers take 8 bytes. All is little-endian.
using Tag = std::uint8_t;
using Length = std::uint32_t;
using Entry = std::pair<std::string, std::string>;
constexpr std::size_t kMaxRepeats = kMaxCounters;
constexpr std::size_t kLongestName = 1024;

template <class T, class Record>
concept Is = std::is_same_v<std::remove_const_t<T>, Record>;

// These tables are the format. A tag keeps its meaning for ever.
void fields(Is<Schema> auto& schema, auto&& field) {
  field(1, schema.name);
  field(2, schema.host);
  field(3, schema.device);
  field(4, schema.aliases);
  field(5, schema.driver);
  field(6, schema.port);
  field(7, schema.lid);
  field(8, schema.source);
  field(9, schema.label);
  field(10, schema.link_layer);
  field(11, schema.rate_bps);
  field(12, schema.period_ns);
  field(13, schema.read_cost_ns);
  field(14, schema.simulated);
  field(15, schema.pma_view);
  field(16, schema.metadata);
  field(18, schema.scope);
  field(19, schema.card);
  field(20, schema.link);
  field(17, schema.counters);  // Last, so that a schema which is cut short is seldom a valid one.
}

void fields(Is<Counter> auto& counter, auto&& field) {
  field(1, counter.name);
  field(2, counter.role);
  field(3, counter.rank);
  field(4, counter.unit);
  field(5, counter.scale.multiplier);
  field(6, counter.scale.divisor);
  field(7, counter.bits);
  field(8, counter.behaviour);
  field(9, counter.priority);
  field(10, counter.refresh_ns);
  field(11, counter.help);
  field(12, counter.fresh);
}

void fields(Is<Entry> auto& entry, auto&& field) {
  field(1, entry.first);
  field(2, entry.second);
}

template <class T>
concept Number = std::is_integral_v<T> || std::is_enum_v<T>;
template <class T>
concept Record = Is<T, Schema> || Is<T, Counter> || Is<T, Entry>;

[[noreturn]] void damaged(const std::string& what) { throw Error("its schema is damaged: " + what); }

struct Encoder {
  std::string bytes;

  void operator()(Tag tag, const std::string& text) {
    const auto length = static_cast<Length>(text.size());
    bytes += static_cast<char>(tag);
    bytes.append(reinterpret_cast<const char*>(&length), sizeof length).append(text);
  }
  void operator()(Tag tag, Number auto number) {
    const auto wide = static_cast<std::uint64_t>(number);
    (*this)(tag, std::string(reinterpret_cast<const char*>(&wide), sizeof wide));
  }
  void operator()(Tag tag, const Record auto& record) {
    Encoder inner;
    fields(record, inner);
    (*this)(tag, inner.bytes);
  }
  void operator()(Tag tag, const Metadata& metadata) {
    for (const auto& entry : metadata) (*this)(tag, Entry(entry));
  }
  template <class T>
  void operator()(Tag tag, const std::optional<T>& value) {
    if (value) (*this)(tag, *value);
  }
  template <class T>
  void operator()(Tag tag, const std::vector<T>& values) {
    for (const T& value : values) (*this)(tag, value);
  }
};

struct Decoder {
  std::string_view bytes;

  void into(std::string& text) const { text = bytes; }
  template <Number T>
  void into(T& number) const {
    std::uint64_t wide = 0;
    if (bytes.size() != sizeof wide) damaged("a number is not 8 bytes long");
    std::memcpy(&wide, bytes.data(), sizeof wide);
    number = static_cast<T>(wide);
    if (static_cast<std::uint64_t>(number) != wide) damaged("a number is out of range");
  }
  void into(Record auto& record) const {
    for (std::string_view rest = bytes; !rest.empty();) {
      Length length = 0;
      if (rest.size() < sizeof(Tag) + sizeof length) damaged("it ends inside a field");
      const auto found = static_cast<Tag>(rest.front());
      std::memcpy(&length, rest.data() + sizeof(Tag), sizeof length);
      rest.remove_prefix(sizeof(Tag) + sizeof length);
      if (length > rest.size()) damaged("it ends inside a field");
      fields(record, [&](Tag tag, auto& member) {
        if (tag == found) Decoder{rest.substr(0, length)}.into(member);
      });
      rest.remove_prefix(length);
    }
  }
  void into(Metadata& metadata) const {
    if (metadata.size() == kMaxRepeats) damaged("it has too much metadata");
    Entry entry;
    into(entry);
    metadata.insert(std::move(entry));
  }
  template <class T>
  void into(std::optional<T>& value) const {
    into(value.emplace());
  }
  template <class T>
  void into(std::vector<T>& values) const {
    if (values.size() == kMaxRepeats) damaged("it lists more than " + std::to_string(kMaxRepeats) + " counters");
    into(values.emplace_back());
  }
};

/// Outputs repeat names in every row and every episode.
void check_names(const Schema& schema) {
  const auto check = [](const auto&... names) {
    if (((names.size() > kLongestName) || ...)) {
      damaged("a name in it is longer than " + std::to_string(kLongestName) + " bytes");
    }
  };
  check(schema.name, schema.host, schema.device, schema.driver, schema.source, schema.label, schema.card, schema.link);
  for (const std::string& alias : schema.aliases) check(alias);
  for (const Counter& counter : schema.counters) check(counter.name, counter.role);
}

void validate(Schema& schema) {
  constexpr Nanos kLongest = Nanos{1} << 56;  // Two years: small multiples of it cannot overflow.
  const auto is_length = [](Nanos time) { return time >= 0 && time < kLongest; };
  if (schema.name.empty() || schema.counters.empty()) damaged("it has no name or no counters");
  check_names(schema);
  if (!is_length(schema.period_ns) || !is_length(schema.read_cost_ns)) damaged("its period is out of range");
  if (schema.link_layer > LinkLayer::ethernet) schema.link_layer = LinkLayer::unknown;
  // 0.1 stored no scope, and a later version may have more of them.
  if (schema.scope == Scope::port || schema.scope > Scope::owner) schema.scope = implied_scope(schema);
  // 0.1 stored no freshness either. These two of its sources read registers, which are never a copy.
  const bool registers = schema.source == "bar" || schema.source == "sim";
  for (Counter& counter : schema.counters) {
    counter.fresh |= registers;
    if (counter.unit > Unit::flows) counter.unit = Unit::unknown;  // From a later version.
    if (counter.bits == 0 || counter.bits > 64 || counter.behaviour > Behaviour::gauge ||
        counter.scale.multiplier == 0 || counter.scale.divisor == 0 || !is_length(counter.refresh_ns)) {
      damaged("counter '" + counter.name + "' has an impossible width, behaviour, scale or refresh period");
    }
  }
}

}  // namespace

std::string encode_schema(const Schema& schema) {
  Encoder encoder;
  fields(schema, encoder);
  return std::move(encoder.bytes);
}

Schema decode_schema(std::string_view bytes) {
  if (bytes.size() > kMaxSchemaBytes) damaged("it is larger than 16 MiB");
  Schema schema;
  Decoder{bytes}.into(schema);
  validate(schema);
  return schema;
}

}  // namespace rdmascope
