#include "apps/explain/layout.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/text.h"

namespace rdmascope::explain {

std::string paragraph(const std::string& lead, std::string_view text) {
  constexpr std::size_t kWidth = 100;
  std::string lines = lead;
  std::size_t column = lead.size();
  std::vector<std::string> words;
  // A number stays on one line with its unit.
  for (const std::string& word : split(printable(text), ' ')) {
    const bool unit = !words.empty() && words.back().find_first_not_of("(0123456789.") == std::string::npos;
    (unit ? words.back() += ' ' : words.emplace_back()) += word;
  }
  for (const std::string& word : words) {
    if (column > lead.size() && column + 1 + word.size() > kWidth) {
      lines.append("\n").append(lead.size(), ' ');
      column = lead.size();
    }
    const std::string_view space = column > lead.size() ? " " : "";
    lines.append(space).append(word);
    column += space.size() + word.size();
  }
  return lines + '\n';
}

std::string table(std::string_view title, std::string_view alignment, std::vector<std::vector<std::string>> rows) {
  if (rows.size() < 2) return "";
  std::vector<std::size_t> widths(alignment.size());
  for (auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], (row[i] = printable(row[i])).size());
  }
  std::string text = fmt::format("\n{}\n", title);
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - row[i].size(), ' ');
      text += "  " + (alignment[i] == 'r' ? padding + row[i] : row[i] + padding);
    }
    text.erase(text.find_last_not_of(' ') + 1) += '\n';
  }
  return text;
}

}  // namespace rdmascope::explain
