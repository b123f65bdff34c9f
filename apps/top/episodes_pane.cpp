#include <algorithm>

#include "apps/top/panes.h"
#include "engine/base/text.h"

namespace rdmascope::top {
namespace {

constexpr int kIndent = 3;
constexpr int kLengthWidth = 8;
constexpr int kSeverityWidth = 8;

std::vector<const Episode*> newest_first(std::span<const PortRow* const> ports) {
  std::vector<const Episode*> episodes;
  for (const PortRow* port : ports) {
    for (const EpisodePtr& episode : port->open_episodes) episodes.push_back(episode.get());
    for (const EpisodePtr& episode : port->episodes) episodes.push_back(episode.get());
  }
  // One that goes on stays in sight, however long ago it began.
  std::ranges::stable_sort(episodes, std::greater(),
                           [](const Episode* episode) { return std::pair(episode->ongoing, episode->start_ns); });
  return episodes;
}

/// Wraps `text` at spaces, and returns the row after it. What has no row left gives way to an ellipsis.
int write_paragraph(Canvas& canvas, int y, int end, const std::string& text, Style style) {
  if (y >= end) return end;
  int x = kIndent;
  for (const std::string& word : split(text, ' ')) {
    if (x > kIndent && x + canvas.measure(word) > canvas.width()) {
      if (y + 1 == end) {
        canvas.set(std::min(x, canvas.width()) - 1, y, canvas.pick(L'…', L'~'), style);
        break;
      }
      x = kIndent;
      ++y;
    }
    x = canvas.write(x, y, word, style) + 1;
  }
  return x > kIndent ? y + 1 : y;
}

}  // namespace

const Episode* latest_episode(const PortRow& port) {
  const PortRow* const alone = &port;
  const std::vector<const Episode*> episodes = newest_first({&alone, 1});
  return episodes.empty() ? nullptr : episodes.front();
}

int draw_conditions(Canvas& canvas, Rows rows, std::span<const PortRow* const> ports, bool explain) {
  std::vector<const Condition*> conditions;
  for (const PortRow* port : ports) {
    for (const Condition& condition : port->conditions) conditions.push_back(&condition);
  }
  if (conditions.empty() || rows.count < 2) return 0;
  std::ranges::stable_sort(conditions, std::greater(), &Condition::severity);
  canvas.rule(rows.top);
  const std::size_t shown = std::min<std::size_t>(conditions.size(), rows.count - 1);
  canvas.write(
      1, rows.top,
      " Conditions in the last minute " +
          (shown < conditions.size() ? "(" + std::to_string(shown) + " of " + std::to_string(conditions.size()) + ") "
                                     : ""),
      Style::strong);
  int y = rows.top + 1;
  for (const Condition* condition : conditions) {
    if (y >= rows.end()) break;
    const Style style = condition->severity == analysis::Severity::info      ? Style::plain
                        : condition->severity == analysis::Severity::warning ? Style::warning
                                                                             : Style::alarm;
    canvas.write(1, y, to_string(condition->severity), style);
    int x = canvas.write(kSeverityWidth + 2, y, condition->port_name, Style::plain, canvas.width() / 5) + 2;
    x = canvas.write(x, y, to_string(condition->kind), style) + 2;
    canvas.write(x, y++, join(condition->text.evidence, " "));
    if (explain && conditions.size() == 1)
      y = write_paragraph(canvas, y, rows.end(), condition->text.advice, Style::strong);
  }
  return y - rows.top;
}

void draw_episodes(Canvas& canvas, Rows rows, std::span<const PortRow* const> ports, bool explain) {
  if (rows.count < 2) return;
  canvas.rule(rows.top);
  canvas.write(1, rows.top, " Latest episodes ", Style::strong);
  int y = rows.top + 1;
  std::vector<const Episode*> episodes = newest_first(ports);
  if (episodes.empty()) canvas.write(1, y, "None so far.", Style::faint);
  episodes.resize(std::min<std::size_t>(episodes.size(), rows.count - 1));

  int name_width = 0;
  int cause_width = 0;
  for (const Episode* episode : episodes) {
    name_width = std::max(name_width, std::min(canvas.measure(episode->port_name), canvas.width() / 5));
    cause_width = std::max(cause_width, canvas.measure(to_string(episode->cause)));
  }
  for (const Episode* episode : episodes) {
    if (y >= rows.end()) break;
    int x = canvas.write(1, y, time_of_day(episode->start_ns, true), Style::faint) + 1;
    canvas.write_tail(x, y, episode->port_name, Style::plain, name_width);
    canvas.write_right(x += name_width + 1 + kLengthWidth, y, length_of(*episode));
    canvas.write(x += 2, y, to_string(episode->cause), Style::alarm);
    canvas.write(x + cause_width + 2, y++, summary_of(*episode, canvas.pick("→", "->")));
    if (explain && episode == episodes.front()) {
      y = write_paragraph(canvas, y, rows.end(), join(episode->text.evidence, " "), Style::plain);
      y = write_paragraph(canvas, y, rows.end(), episode->text.advice, Style::strong);
    }
  }
}

}  // namespace rdmascope::top
