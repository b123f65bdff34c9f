#include "engine/export/trace_outline.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/capture/input.h"
#include "engine/capture/records.h"

namespace rdmascope::export_ {
namespace {

constexpr std::size_t kDeepest = 200;
constexpr std::size_t kLongestWord = 64;
constexpr std::uint64_t kPidLimit = std::uint64_t{1} << 30;
constexpr std::size_t kMostEmptyValues = std::size_t{1} << 24;
constexpr int kEnd = -1;

class Scanner {
 public:
  explicit Scanner(const std::string& path) : input_(path), outline_{.path = path} {}

  TraceOutline scan() {
    if (input_.peek(3).starts_with("\xef\xbb\xbf")) input_.skip(3);
    if (peek() == '[') {
      scan_events();
    } else if (peek() == '{') {
      each_member([&](const std::string& key) {
        if (key == "traceEvents") return scan_events();
        if (key != "baseTimeNanoseconds") return skip_value(1);
        const auto base = parse_unsigned(word());
        if (!base || *base >= capture::kLatestTime)
          fail("its baseTimeNanoseconds is not a whole number of nanoseconds");
        outline_.base_ns = static_cast<Nanos>(*base);
      });
    } else {
      fail("it is not JSON");
    }
    if (peek() != kEnd) fail("something follows its JSON");
    if (outline_.events_end == 0) fail("it has no traceEvents");
    return outline_;
  }

 private:
  [[noreturn]] void fail(const std::string& why) {
    throw Error("cannot merge into " + input_.name() + ": " + why + " (at byte " + std::to_string(input_.offset()) +
                "); give the file that the profiler's export_chrome_trace() wrote");
  }

  [[noreturn]] void unexpected() { fail(peek() == kEnd ? "it is cut short" : "its JSON is malformed"); }

  /// The next byte that is not white space.
  int peek() {
    for (std::string_view bytes; !(bytes = input_.peek(1)).empty(); input_.skip(1)) {
      const char c = bytes.front();
      if (c != ' ' && c != '\n' && c != '\r' && c != '\t') return static_cast<unsigned char>(c);
    }
    return kEnd;
  }

  bool take(char c) {
    if (peek() != c) return false;
    input_.skip(1);
    return true;
  }

  /// Passes over bytes up to the first for which `stops` is true, and keeps the start of them.
  void read_until(auto stops, std::string& text) {
    for (std::string_view bytes; !(bytes = input_.peek(1)).empty();) {
      const auto length = static_cast<std::size_t>(std::ranges::find_if(bytes, stops) - bytes.begin());
      text.append(bytes.substr(0, std::min(length, kLongestWord - text.size())));
      input_.skip(length);
      if (length < bytes.size()) return;
    }
  }

  /// The start of a string, a number or a literal.
  std::string word() {
    std::string text;
    if (!take('"')) {
      read_until([](char c) { return c <= ' ' || std::string_view(",:{}[]\"").find(c) != std::string_view::npos; },
                 text);
      if (text.empty()) unexpected();
      return text;
    }
    for (;; input_.skip(2)) {
      read_until([](char c) { return c == '"' || c == '\\'; }, text);
      if (take('"')) return text;
      if (input_.peek(2).size() < 2) fail("it is cut short");
    }
  }

  /// Calls `item` at each item, and stops in front of `close`.
  void each_item(char open, char close, auto item) {
    if (!take(open)) unexpected();
    if (peek() == close) return;
    do {
      item();
    } while (take(','));
    if (peek() != close) unexpected();
  }

  void each_member(auto member) {
    each_item('{', '}', [&] {
      if (peek() != '"') unexpected();
      const std::string key = word();
      if (!take(':')) unexpected();
      if (peek() != ',' && peek() != '}') return member(key);
      if (outline_.empty_values.size() == kMostEmptyValues) fail("too many of its keys have no value");
      outline_.empty_values.push_back(input_.offset());
    });
    input_.skip(1);
  }

  void skip_value(std::size_t depth) {
    if (depth > kDeepest) fail("it is nested more than " + std::to_string(kDeepest) + " deep");
    if (peek() == '{') {
      each_member([&](const std::string&) { skip_value(depth + 1); });
    } else if (peek() == '[') {
      each_item('[', ']', [&] { skip_value(depth + 1); });
      input_.skip(1);
    } else {
      word();
    }
  }

  /// A number, be it in quotes. Any other value is passed over.
  std::optional<double> number() {
    if (peek() == '{' || peek() == '[') {
      skip_value(1);
      return std::nullopt;
    }
    const std::string text = word();
    double value = 0;
    const bool parsed = std::from_chars(text.data(), text.data() + text.size(), value).ec == std::errc{};
    return parsed && std::isfinite(value) ? std::optional(value) : std::nullopt;
  }

  void scan_event() {
    std::optional<double> start;
    double length = 0;
    bool metadata = false;
    each_member([&](const std::string& key) {
      if (key == "ts") {
        start = number();
      } else if (key == "dur") {
        length = number().value_or(0);
      } else if (key == "ph") {
        metadata = word() == "M";
      } else if (key != "pid") {
        skip_value(1);
      } else if (const auto pid = number(); pid && *pid > outline_.highest_pid && *pid < kPidLimit) {
        outline_.highest_pid = static_cast<std::uint32_t>(*pid);
      }
    });
    ++outline_.events;
    if (!start || metadata) return;
    outline_.first_us = std::min(outline_.first_us.value_or(*start), *start);
    outline_.last_us = std::max(outline_.last_us.value_or(*start), *start + length);
  }

  void scan_events() {
    outline_.events = 0;
    each_item('[', ']', [&] { scan_event(); });
    outline_.events_end = input_.offset();
    input_.skip(1);
  }

  capture::Input input_;
  TraceOutline outline_;
};

}  // namespace

TraceOutline outline_trace(const std::string& path) { return Scanner(path).scan(); }

}  // namespace rdmascope::export_
