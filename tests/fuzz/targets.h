#pragma once

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <functional>
#include <source_location>
#include <string>
#include <string_view>

#include "engine/model/frame_sink.h"

/// A target gives any bytes to one parser and says whether it took them. It aborts if a promise is broken.
namespace rdmascope::fuzz {

bool capture_target(std::string_view input);
bool csv_target(std::string_view input);
bool frames_target(std::string_view input);
bool mad_target(std::string_view input);
bool netlink_target(std::string_view input);
bool ring_target(std::string_view input);
bool schema_target(std::string_view input);
bool sysfs_target(std::string_view input);
bool trace_target(std::string_view input);
bool trigger_target(std::string_view input);

void require(bool holds, std::source_location where = std::source_location::current());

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

/// Gives what `play` yields to the analysis and to every writer, and checks what they make of it. False if it throws
/// an Error.
bool consume(const std::function<void(FrameSink&)>& play);

}  // namespace rdmascope::fuzz
