#include "engine/capture/csv/rows.h"

#include <algorithm>
#include <utility>

#include "engine/base/error.h"

namespace rdmascope::capture::csv {
namespace {

constexpr std::size_t kLongestRow = std::size_t{4} << 20;

void add_cell(void* text, std::size_t size, void* target) {
  Cells& cells = *static_cast<Cells*>(target);
  if (size == 0 && cells.separator == kBlanks) return;
  cells.text.append(std::string_view(static_cast<const char*>(text), size));
  cells.starts.push_back(static_cast<std::uint32_t>(cells.text.size()));
}

void end_row(int /*terminator*/, void* target) { static_cast<Cells*>(target)->whole = true; }

}  // namespace

Rows::Rows(Input input) : input_(std::move(input)) {
  csv_init(&parser_, CSV_REPALL_NL);
  csv_set_blk_size(&parser_, kLongestRow / 64);
}

bool Rows::append_line() {
  const std::size_t before = line_.size();
  for (std::string_view bytes; !(bytes = input_.peek(1)).empty();) {
    const std::string_view text(bytes.begin(),
                                std::ranges::find_if(bytes, [](char c) { return c == '\n' || c == '\r'; }));
    if (line_.append(text).size() > kLongestRow)
      throw Error("it is longer than 4 MiB; is a quote left open, or is this not CSV?");
    input_.skip(text.size());
    if (text.size() == bytes.size()) continue;
    input_.skip(input_.peek(2).starts_with("\r\n") ? 2 : 1);
    ++lines_ended_;
    return true;
  }
  return line_.size() > before;
}

bool Rows::next() {
  line_.clear();
  number_ = lines_ended_ + 1;
  return append_line();
}

bool Rows::split(char separator, bool many_lines, Cells& cells) {
  cells.text.clear();
  cells.starts.resize(1);
  cells.separator = separator;
  cells.whole = false;
  csv_set_delim(&parser_, static_cast<unsigned char>(separator));
  std::size_t parsed = line_.starts_with('#') ? 1 : 0;
  do {
    line_ += '\n';
    parsed += csv_parse(&parser_, line_.data() + parsed, line_.size() - parsed, add_cell, end_row, &cells);
  } while (!cells.whole && many_lines && append_line());
  line_.pop_back();
  csv_fini(&parser_, nullptr, nullptr, nullptr);
  return cells.whole;
}

}  // namespace rdmascope::capture::csv
