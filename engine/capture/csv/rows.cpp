#include "engine/capture/csv/rows.h"

#include <algorithm>
#include <cerrno>
#include <utility>

#include "engine/base/error.h"

namespace rdmascope::capture::csv {
namespace {

constexpr std::string_view kUtf8Mark = "\xef\xbb\xbf";
constexpr std::size_t kLongestCharacter = 4;
/// The row is split again for each.
constexpr std::size_t kMostCellsOfManyLines = 16;

bool is_blank(char c) { return c == ' ' || c == '\t'; }

}  // namespace

bool split_cells(std::string& line, char separator, std::vector<std::string_view>& cells) {
  cells.clear();
  const auto separates = [separator](char c) { return c == separator || (separator == kBlanks && c == '\t'); };
  char* const end = line.data() + line.size();
  for (char* at = line.data();; ++at) {
    while (at != end && is_blank(*at) && (separator == kBlanks || *at != separator)) ++at;
    if (at == end && separator == kBlanks) return true;
    char* const start = at;
    char* out = at;
    if (at != end && *at == '"') {
      for (++at;; *out++ = *at++) {
        if (at == end) return false;
        if (*at != '"') continue;
        ++at;
        if (at == end || *at != '"') break;  // Two quotes stand for one.
      }
    }
    while (at != end && !separates(*at)) *out++ = *at++;
    while (out != start && is_blank(out[-1])) --out;
    cells.emplace_back(start, out);
    if (at == end) return true;
  }
}

Rows::Rows(Input input) : input_(std::move(input)) {
  const std::string_view start = input_.peek(kUtf8Mark.size());
  if (!start.starts_with("\xff\xfe") && !start.starts_with("\xfe\xff")) return;
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<std::intptr_t>(converter) == -1) {
    throw Error("cannot read " + input_.name() + ": this system cannot convert UTF-16; save it as UTF-8");
  }
  from_utf16_.reset(converter);
}

bool Rows::refill() {
  const std::string_view bytes = input_.peek(kLongestCharacter);
  std::size_t left = 0;
  text_ = bytes;
  if (from_utf16_) {
    converted_.resize(2 * bytes.size());
    char* in = const_cast<char*>(bytes.data());
    char* out = converted_.data();
    std::size_t room = converted_.size();
    left = bytes.size();
    if (iconv(from_utf16_.get(), &in, &left, &out, &room) == static_cast<std::size_t>(-1) && errno == EILSEQ) {
      throw Error("it starts as UTF-16 and goes on as something else; save it as UTF-8");
    }
    text_ = {converted_.data(), out};
  }
  input_.skip(bytes.size() - left);
  return left < bytes.size();
}

bool Rows::append_line() {
  const std::size_t before = line_.size();
  for (;;) {
    if (text_.empty() && !refill()) {
      unfinished_ = true;
      return line_.size() > before;
    }
    if (text_.empty()) continue;
    if (std::exchange(after_return_, false) && text_.front() == '\n') text_.remove_prefix(1);
    const auto* end = std::ranges::find_if(text_, [](char c) { return c == '\n' || c == '\r'; });
    line_.append(text_.begin(), end);
    if (line_.size() > kLongestRow) throw Error("it is longer than 4 MiB; is a quote left open, or is this not CSV?");
    if (end == text_.end()) {
      text_ = {};
      continue;
    }
    after_return_ = *end == '\r';
    text_ = {end + 1, text_.end()};
    ++lines_read_;
    return true;
  }
}

bool Rows::next() {
  line_.clear();
  number_ = lines_read_ + 1;
  if (!append_line()) return false;
  if (line_.starts_with(kUtf8Mark)) line_.erase(0, kUtf8Mark.size());  // On any line, since files get joined.
  return true;
}

std::vector<std::string_view>& Rows::cells(char separator) {
  for (std::size_t splits = 0; !split_cells(unquoted_ = line_, separator, cells_); ++splits) {
    if (splits == kMostCellsOfManyLines) {
      throw Error("more than " + std::to_string(kMostCellsOfManyLines) +
                  " of its cells run over several lines; is a quote out of place?");
    }
    // Only an odd number of further quotes can close it, so a long cell is not split again for each of its lines.
    for (std::ptrdiff_t quotes = 0; quotes % 2 == 0;) {
      const std::size_t before = (line_ += '\n').size();
      if (!append_line()) {
        unfinished_ = lines_read_ < number_;  // If it took in further lines, more is wrong than a cut.
        throw Error("a quote is opened and never closed");
      }
      quotes = std::count(line_.begin() + static_cast<std::ptrdiff_t>(before), line_.end(), '"');
    }
  }
  return cells_;
}

}  // namespace rdmascope::capture::csv
