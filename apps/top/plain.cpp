#include "apps/top/plain.h"

#include <fmt/core.h>

#include <algorithm>

#include "apps/explain/owner_text.h"
#include "engine/base/quantity.h"
#include "engine/base/text.h"

namespace rdmascope::top {
namespace {

template <class TextOf>
std::string line(std::string_view time, std::string_view port, TextOf text_of, std::string_view age,
                 std::string_view flags) {
  std::string text = fmt::format("{:<8} {:<12}", time, port);
  for (const Column& column : columns()) {
    text += fmt::format(" {:>{}}", text_of(column), std::max<std::size_t>(column.name.size(), 4));
  }
  return text + fmt::format(" {:>4} {}\n", age, flags);
}

std::string one_word(std::string_view name) {
  std::string word;
  for (const char letter : printable(name)) word += letter == ' ' ? std::string("\\x20") : std::string(1, letter);
  return word;
}

std::string flags_of(const PortRow& port) {
  std::vector<std::string> flags;
  if (port.simulated) flags.emplace_back("SIMULATED");
  if (!port.live()) flags.emplace_back(port.state());
  if (!port.link_trouble.empty()) flags.emplace_back(port.link_trouble);
  for (const auto& [name, notice] : port.notices) flags.emplace_back(name);
  return flags.empty() ? "ok" : join(flags, ",");
}

}  // namespace

std::string plain_heading() {
  return line(
      "time", "port", [](const Column& column) { return column.name; }, "age", "flags");
}

std::string plain_ports(const Board& board, const Column* sort) {
  std::string text;
  for (const PortRow* port : sorted_ports(board, sort, false)) {
    text += line(
        time_of_day(board.now_ns, false), one_word(port->name),
        [&](const Column& column) { return column.figure(*port).text; }, short_age(port->age_ns), flags_of(*port));
    const std::string owners = port->owners ? explain::owners_in_brief(*port->owners, port->owners->shares) : "";
    if (owners.empty()) continue;
    text += fmt::format("# {} {} packets, up to {} old: {}\n", time_of_day(board.now_ns, true), one_word(port->name),
                        format_duration(port->owners->stale_ns), printable(owners));
  }
  return text;
}

std::string plain_news(const News& news) {
  std::string text;
  const std::string now = time_of_day(news.time_ns, true);
  for (const auto& [port, period] : news.periods)
    text += fmt::format("# {} {} is read {}\n", now, one_word(port), printable(period));
  for (const Condition& condition : news.conditions) {
    text += fmt::format("# {} {} {}: {}: {}\n", now, one_word(condition.port_name), to_string(condition.severity),
                        to_string(condition.kind), join(condition.text.evidence, " "));
  }
  for (const EpisodePtr& episode : news.episodes) {
    text += fmt::format("# {} {} {} for {}: {}{}\n", time_of_day(episode->start_ns, true), one_word(episode->port_name),
                        to_string(episode->cause), length_of(*episode), summary_of(*episode, "->"),
                        episode->simulated ? " (SIMULATED)" : "");
  }
  return text;
}

}  // namespace rdmascope::top
