#pragma once

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <source_location>
#include <span>
#include <string>
#include <string_view>

/// A target gives any bytes to one parser and says whether it took them. It aborts if a promise is broken.
namespace rdmascope::fuzz {

struct Target {
  std::string_view name;  ///< Also that of its folder in inputs/.
  bool (*run)(std::string_view input);
};

// Each table is in the file of its name.
[[nodiscard]] std::span<const Target> file_targets();
[[nodiscard]] std::span<const Target> reply_targets();
[[nodiscard]] std::span<const Target> text_targets();

/// Ends the process if there is none.
[[nodiscard]] const Target& target_named(std::string_view name);

void require(bool holds, std::source_location where = std::source_location::current());

/// Requires that `output` is UTF-8 with no control but line breaks.
void require_text(std::string_view output);

/// A folder that is removed at exit.
[[nodiscard]] const std::string& scratch_folder();
/// Puts `bytes` in a file below it, and makes the folders on the way.
void write_scratch(const std::string& name, std::string_view bytes);
/// The path of a file that holds `bytes` until the next call.
[[nodiscard]] const std::string& file_of(std::string_view bytes);

/// Takes up to `size` bytes off the front of `input`.
[[nodiscard]] inline std::string_view take_bytes(std::string_view& input, std::size_t size) {
  const std::string_view front = input.substr(0, size);
  input.remove_prefix(front.size());
  return front;
}

/// Zeros stand in for what `input` lacks.
template <class Plain>
[[nodiscard]] Plain take_padded(std::string_view& input) {
  Plain value{};
  std::ranges::copy(take_bytes(input, sizeof value), reinterpret_cast<char*>(&value));
  return value;
}

/// Takes a 16-bit length and that many bytes.
[[nodiscard]] inline std::string_view take_sized(std::string_view& input) {
  return take_bytes(input, take_padded<std::uint16_t>(input));
}

/// Takes what comes before the next `mark`, and the mark.
[[nodiscard]] inline std::string_view take_until(std::string_view& input, char mark) {
  const std::string_view front = take_bytes(input, input.find(mark));
  (void)take_bytes(input, 1);
  return front;
}

}  // namespace rdmascope::fuzz
