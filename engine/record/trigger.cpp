#include "engine/record/trigger.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <set>
#include <utility>

#include "engine/base/error.h"
#include "engine/base/quantity.h"
#include "engine/base/text.h"
#include "engine/model/selection.h"

namespace rdmascope::record {
namespace {

using Measure = Trigger::Measure;

constexpr std::size_t kLongestTrigger = 512;
constexpr std::size_t kMostNamesListed = 100;

struct Suffix {
  std::string_view text;
  double factor;
  Measure measure = Measure::rate;
};
constexpr auto kPrefixes =
    std::to_array<Suffix>({{"", 1}, {"k", 1e3}, {"K", 1e3}, {"M", 1e6}, {"G", 1e9}, {"g", 1e9}, {"T", 1e12}});
constexpr auto kUnits = std::to_array<Suffix>({{"", 1, Measure::level},
                                               {"%", 1, Measure::percent},
                                               {"/s", 1},
                                               {"/ms", 1e3},
                                               {"/us", 1e6},
                                               {"/min", 1.0 / 60},
                                               {"pps", 1},
                                               {"B/s", 1, Measure::byte_rate},
                                               {"b/s", 0.125, Measure::byte_rate},
                                               {"bit/s", 0.125, Measure::byte_rate},
                                               {"bps", 0.125, Measure::byte_rate}});

struct Operator {
  std::string_view text;
  bool above;
  bool inclusive;
  bool edge;
  std::string_view implied_value;
};
/// Of those that begin alike, the longest is first. A word begins with a space, so that it is not found in a name.
constexpr auto kOperators = std::to_array<Operator>({{">=", true, true, false},
                                                     {">", true, false, false},
                                                     {"<=", false, true, false},
                                                     {"<", false, false, false},
                                                     {" rises above", true, false, true},
                                                     {" falls below", false, false, true},
                                                     {" stops", false, true, true, "0"}});

[[noreturn]] void refuse(std::string_view trigger, const std::string& why) {
  throw UsageError("trigger", trigger, "--trigger '" + std::string(trigger.substr(0, kLongestTrigger)) + "': " + why);
}

[[noreturn]] void refuse_form(std::string_view trigger, const std::string& why) {
  refuse(trigger, why +
                      ". Write NAME > VALUE [for DURATION] [on DEVICE], such as 'cnp_sent > 50k/s for 200us' or "
                      "'tx_bytes stops for 10s'");
}

void parse_value(const std::string& value, Trigger& trigger) {
  double number = 0;
  const auto [end, error] = std::from_chars(value.data(), value.data() + value.size(), number);
  for (const Suffix& prefix : kPrefixes) {
    for (const Suffix& unit : kUnits) {
      if (error != std::errc{} || end != std::string(prefix.text).append(unit.text)) continue;
      trigger.threshold = number * prefix.factor * unit.factor;
      trigger.measure = unit.measure;
      if (std::isfinite(trigger.threshold) && trigger.threshold >= 0) return;
    }
  }
  refuse_form(trigger.text,
              (value.empty() ? "the value is missing" : "'" + value + "' is not a value") +
                  ": give a rate such as 50k/s, 90Gb/s or 2GB/s, a share such as 80%, or a gauge's level");
}

std::optional<RoleSum> find_sum(const std::string& name, const Schema& stream) {
  for (RoleSum& sum : role_sums(stream.counters)) {
    if (sum.role == lower_case(name)) return std::move(sum);
  }
  for (std::uint32_t i = 0; i < stream.counters.size(); ++i) {
    const Counter& counter = stream.counters[i];
    if (lower_case(counter.name) != lower_case(name)) continue;
    return RoleSum{
        .unit = counter.unit, .scale = counter.scale, .gauge = counter.behaviour == Behaviour::gauge, .counters = {i}};
  }
  return std::nullopt;
}

/// The threshold in the counter's own unit, a second for a rate. Throws a UsageError if the two don't go together.
double threshold_for(const Trigger& trigger, const RoleSum& sum, const Schema& stream, const Topology& topology) {
  const auto need = [&](bool holds, const std::string& why) {
    if (!holds) refuse(trigger.text, trigger.name + why);
  };
  if (sum.gauge) {
    need(trigger.measure == Measure::level || (trigger.measure == Measure::percent && sum.unit == Unit::percent),
         " is a gauge and has no rate; compare it with a plain number");
    return trigger.threshold;
  }
  need(trigger.measure != Measure::level || trigger.threshold == 0,
       " is a total, which is compared by its rate; add /s to the value, or write '> 0' for any increase");
  need(trigger.measure != Measure::byte_rate || sum.unit == Unit::bytes,
       " does not count bytes; give a rate such as 50k/s");
  if (trigger.measure != Measure::percent) return trigger.threshold;
  if (sum.unit == Unit::seconds) return trigger.threshold / 100;
  need(sum.unit == Unit::bytes, " counts neither bytes nor time, so it has no percentage; give a rate such as 50k/s");
  std::uint64_t rate_bps = stream.rate_bps;
  for (const Topology::Row& row : topology.rows_of(stream))
    rate_bps = rate_bps != 0 ? rate_bps : topology.describe(row).rate_bps;
  need(rate_bps != 0,
       " has no percentage on " + stream.name + ", whose line rate is unknown; give a rate such as 90Gb/s");
  return trigger.threshold / 100 * static_cast<double>(rate_bps) / 8;
}

/// A stream also speaks for the ports that it is joined to, and in its link's roles for every function of that link.
bool is_about(const Trigger& trigger, const Schema& stream, const Topology& topology) {
  const Selection selection{.devices = {trigger.device}};
  if (selection.wants(stream)) return true;
  const std::optional<RoleSum> sum = find_sum(trigger.name, stream);
  const bool of_link = sum && is_link_role(stream.counters[sum->counters.front()].role);
  for (const Topology::Row& own : topology.rows_of(stream)) {
    for (const Topology::Row& row : of_link ? topology.link_rows(own) : std::vector{own}) {
      // A pattern that names one stream of the port does not ask for the others.
      Schema port = topology.describe(row);
      port.name = row.second;
      if (selection.wants(presence_of(port))) return true;
    }
  }
  return false;
}

std::string list(const std::set<std::string>& names) {
  std::vector<std::string> first(names.begin(), names.end());
  if (first.size() > kMostNamesListed) {
    first.resize(kMostNamesListed);
    first.emplace_back("and more, which 'rdmascope list' shows");
  }
  return first.empty() ? "none" : join(first);
}

}  // namespace

Trigger parse_trigger(std::string_view text) {
  if (text.size() > kLongestTrigger) refuse(text, "it is longer than " + std::to_string(kLongestTrigger) + " bytes");
  Trigger trigger{.text = std::string(trim(text))};
  const std::string spaced = join(split(text, ' '), " ");
  const auto place_of = [lower = lower_case(spaced)](const Operator& one) { return lower.find(one.text); };
  const Operator& sign = *std::ranges::min_element(kOperators, {}, place_of);
  const std::size_t at = place_of(sign);
  if (at == std::string::npos) refuse_form(text, "it has no >, >=, <, <=, 'rises above', 'falls below' or 'stops'");
  trigger.name = trim(std::string_view(spaced).substr(0, at));
  if (trigger.name.empty()) refuse_form(text, "it names no role or counter");
  trigger.above = sign.above;
  trigger.inclusive = sign.inclusive;
  trigger.edge = sign.edge;

  // Words are joined up to the next keyword, so that "50 k/s" and "200 us" are understood.
  std::string value;
  std::optional<std::string> duration;
  std::optional<std::string> device;
  std::string* clause = &value;
  for (const std::string& word : split(spaced.substr(at + sign.text.size()), ' ')) {
    const std::string keyword = lower_case(word);
    if (keyword == "and" || keyword == "or") refuse(text, "conditions cannot be joined; repeat --trigger for 'or'");
    if (keyword == "for" || keyword == "on") {
      std::optional<std::string>& next = keyword == "for" ? duration : device;
      if (next) refuse_form(text, "it has '" + keyword + "' twice");
      clause = &next.emplace();
    } else if (clause->empty() || ((!device || clause != &*device) && (word.front() < '0' || word.front() > '9'))) {
      *clause += word;
    } else {
      refuse_form(text, "'" + word + "' is not expected there");
    }
  }
  if (!sign.implied_value.empty() && !value.empty()) refuse_form(text, "'" + value + "' is not expected there");
  parse_value(value.append(sign.implied_value), trigger);
  if (trigger.threshold == 0 && trigger.above == trigger.inclusive) {
    refuse(text, trigger.above ? "it always holds; write '> 0' for any increase"
                               : "it never holds; write '<= 0' or 'stops' for a counter that stops");
  }
  if (device && device->empty()) refuse_form(text, "a device must follow 'on'");
  trigger.device = device.value_or(trigger.device);
  try {
    if (duration) trigger.duration = parse_duration(*duration);
  } catch (const UsageError& error) {
    refuse(text, error.what());
  }
  return trigger;
}

void check_trigger(const Trigger& trigger, std::span<const Schema> streams) {
  std::set<std::string> ports;
  std::set<std::string> roles;
  std::set<std::string> counters;
  Topology topology;
  for (const Schema& stream : streams) topology.expect(stream);
  for (const Schema& stream : streams) {
    if (subject_of(trigger, stream, topology)) return;
  }
  for (const Schema& stream : streams) {
    ports.insert(stream.port_name());
    if (!is_about(trigger, stream, topology)) continue;
    if (const auto sum = find_sum(trigger.name, stream))
      threshold_for(trigger, *sum, stream, topology);  // Throws the reason.
    for (const RoleSum& sum : role_sums(stream.counters)) roles.insert(sum.role);
    for (const Counter& counter : stream.counters) counters.insert(counter.name);
  }
  if (counters.empty()) refuse(trigger.text, "no port matches '" + trigger.device + "'. Ports: " + list(ports));
  refuse(trigger.text, "no recorded stream has a role or a counter named '" + trigger.name +
                           "'. Roles: " + list(roles) + ". Counters: " + list(counters));
}

std::optional<Subject> subject_of(const Trigger& trigger, const Schema& stream, const Topology& topology) {
  const auto sum = is_about(trigger, stream, topology) ? find_sum(trigger.name, stream) : std::nullopt;
  if (!sum) return std::nullopt;
  try {
    return Subject{*sum, threshold_for(trigger, *sum, stream, topology)};
  } catch (const UsageError&) {
    return std::nullopt;
  }
}

}  // namespace rdmascope::record
