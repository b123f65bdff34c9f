#include "engine/capture/csv/layout.h"

#include <algorithm>
#include <charconv>
#include <set>
#include <type_traits>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/model/schema_codec.h"

namespace rdmascope::capture::csv {
namespace {

constexpr std::string_view kCounterKey = "counter";  // Starts the words about one counter.
constexpr std::string_view kRemoteKey = "remote";
constexpr std::size_t kLongestQuotedWord = 60;

// These tables are the format. A value that is the default is left out.
void stream_words(auto& schema, auto&& word) {
  word("period_ns", schema.period_ns);
  word("read_cost_ns", schema.read_cost_ns);
  word("link_layer", schema.link_layer);
  word("driver", schema.driver);
  word("scope", schema.scope);
  word("label", schema.label);
  word("card", schema.card);
  word("link", schema.link);
}

void counter_words(auto& counter, auto&& word) {
  word("role", counter.role);
  word("rank", counter.rank);
  word("unit", counter.unit);
  word("multiplier", counter.scale.multiplier);
  word("divisor", counter.scale.divisor);
  word("bits", counter.bits);
  word("behaviour", counter.behaviour);
  word("priority", counter.priority);
  word("refresh_ns", counter.refresh_ns);
  word("fresh", counter.fresh);
}

template <class Enum>
constexpr Enum kLast{};
template <>
constexpr Unit kLast<Unit> = Unit::flows;
template <>
constexpr Behaviour kLast<Behaviour> = Behaviour::gauge;
template <>
constexpr LinkLayer kLast<LinkLayer> = LinkLayer::ethernet;
template <>
constexpr Scope kLast<Scope> = Scope::owner;

template <class T>
std::string word_for(const T& value) {
  if constexpr (std::is_enum_v<T>) {
    return escape(to_string(value));
  } else if constexpr (std::is_integral_v<T>) {
    return std::to_string(value);
  } else {
    return escape(value);
  }
}

template <class T>
bool read_word(std::string_view word, T& value) {
  if constexpr (std::is_enum_v<T>) {
    for (int i = 0; i <= static_cast<int>(kLast<T>); ++i) {
      value = static_cast<T>(i);
      if (word_for(value) == word) return true;
    }
    return false;
  } else if constexpr (std::is_same_v<T, bool>) {
    value = word == "1";
    return value || word == "0";
  } else if constexpr (std::is_integral_v<T>) {
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
    return error == std::errc{} && end == word.data() + word.size();
  } else {
    value = unescape(word);
    return true;
  }
}

template <class Record>
void append_words(std::string& cell, const Record& record, auto&& table) {
  static const Record kDefaults;
  std::vector<std::string> defaults;
  table(kDefaults, [&](std::string_view, const auto& value) { defaults.push_back(word_for(value)); });
  auto usual = defaults.begin();
  table(record, [&](std::string_view key, const auto& value) {
    if (const std::string word = word_for(value); word != *usual++) cell.append(" ").append(key).append("=" + word);
  });
}

bool is_alphanumeric(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9'); }

}  // namespace

std::string normal_name(std::string_view name) {
  std::string normal;
  bool gap = false;
  for (const char c : lower_case(name)) {
    if (is_alphanumeric(c) && gap && !normal.empty()) normal += '_';
    gap = !is_alphanumeric(c);
    if (!gap) normal += c;
  }
  return normal;
}

std::vector<std::string> column_names(const Schema& schema) {
  std::vector<std::string> names;
  std::set<std::string> taken;
  for (const Counter& counter : schema.counters) {
    std::string name = printable(trim(counter.name));
    if (name.empty() || !is_alphanumeric(name.front()) || name.starts_with(kPmaPrefix) ||
        std::ranges::count(kFieldNames, normal_name(name)) != 0) {
      name.insert(0, "counter.");
    }
    while (!taken.insert(lower_case(name)).second) name += "." + std::to_string(names.size());
    names.push_back(std::move(name));
  }
  return names;
}

std::string escape(std::string_view text) {
  static constexpr std::string_view kHex = "0123456789ABCDEF";
  std::string word;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (is_alphanumeric(c) || c == '_' || c == '.') {
      word += c;
    } else {
      word += {'%', kHex[byte >> 4], kHex[byte & 15]};
    }
  }
  return word;
}

std::string unescape(std::string_view word) {
  std::string text;
  for (std::size_t i = 0; i < word.size(); ++i) {
    const auto byte = word[i] == '%' ? parse_unsigned(word.substr(i + 1, 2), 16) : std::nullopt;
    text += byte ? static_cast<char>(*byte) : word[i];
    if (byte) i += 2;
  }
  return text;
}

std::string schema_cell(const Schema& schema) {
  std::string cell;
  append_words(cell, schema, [](auto& record, auto&& word) { stream_words(record, word); });
  if (const auto remote = schema.metadata.find(std::string(kRemoteKey)); remote != schema.metadata.end()) {
    cell.append(" ").append(kRemoteKey).append("=" + escape(remote->second));
  }
  for (const Counter& counter : schema.counters) {
    cell.append(" ").append(kCounterKey).append("=" + escape(counter.name));
    append_words(cell, counter, [](auto& record, auto&& word) { counter_words(record, word); });
  }
  return std::string(trim(cell));
}

void read_schema_cell(std::string_view cell, Schema& schema) {
  for (const std::string& word : split(cell, ' ')) {
    const std::size_t equals = word.find('=');
    const std::string key = word.substr(0, equals);
    const std::string text = word.substr(equals + 1);
    bool good = equals != std::string::npos;
    const auto read = [&](std::string_view known, auto& value) {
      if (known == key) good = good && read_word(text, value);
    };
    if (key == kCounterKey) {
      good = good && schema.counters.size() < kMaxCounters;
      schema.counters.push_back({.name = unescape(text)});
    } else if (key == kRemoteKey) {
      schema.metadata[key] = unescape(text);
    } else if (schema.counters.empty()) {
      stream_words(schema, read);
    } else {
      counter_words(schema.counters.back(), read);
    }
    if (!good) throw Error("its schema is damaged at '" + printable(word.substr(0, kLongestQuotedWord)) + "'");
  }
  schema = decode_schema(encode_schema(schema));  // For its checks, and the scope of a file that gives none.
}

void append_flags(std::string& cell, std::string_view column, Flags flags) {
  for (const FlagName& known : kFlagNames) {
    if ((flags & known.flag) == 0) continue;
    cell.append(cell.empty() ? "" : " ").append(column).append(":").append(known.name);
  }
}

std::vector<ColumnFlag> read_flags_cell(std::string_view cell) {
  std::vector<ColumnFlag> flags;
  for (const std::string& word : split(cell, ' ')) {
    const std::size_t colon = word.rfind(':');
    const auto* known = std::ranges::find(kFlagNames, lower_case(word.substr(colon + 1)), &FlagName::name);
    if (colon == std::string::npos || known == kFlagNames.end()) {
      throw Error("its flag '" + printable(word.substr(0, kLongestQuotedWord)) +
                  "' is not COLUMN:saturated, reset, missing or uncertain");
    }
    flags.push_back({unescape(word.substr(0, colon)), known->flag});
  }
  return flags;
}

}  // namespace rdmascope::capture::csv
