#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "engine/model/schema.h"

/// A schema as bytes, the same in rings and in captures: tagged fields, of which a reader skips those it doesn't know.
namespace rdmascope {

inline constexpr std::size_t kMaxCounters = 16384;
inline constexpr std::size_t kMaxSchemaBytes = std::size_t{16} << 20;

[[nodiscard]] std::string encode_schema(const Schema& schema);

/// Trusts nothing in `bytes`. Throws an Error that says what is wrong.
[[nodiscard]] Schema decode_schema(std::string_view bytes);

}  // namespace rdmascope
