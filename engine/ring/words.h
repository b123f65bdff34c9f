#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "engine/ring/layout.h"

/// Copies to and from a slot. The accesses are relaxed: the fences around a stamp give them their order.
namespace rdmascope::ring {

using layout::Word;

/// A compiler neither merges nor unrolls atomic accesses, so this does: `copy` gets each index below `count`.
template <class Copy>
[[gnu::always_inline]] inline void for_each_word(std::size_t count, Copy copy) noexcept {
  constexpr std::size_t kWordsInLine = layout::kLine / sizeof(Word);
  std::size_t done = 0;
  for (; done + kWordsInLine <= count; done += kWordsInLine) {
#pragma GCC unroll 8
    for (std::size_t i = 0; i < kWordsInLine; ++i) copy(done + i);
  }
  for (; done < count; ++done) copy(done);
}

[[gnu::always_inline]] inline void store_words(Word* to, const void* from, std::size_t count) noexcept {
  for_each_word(count, [=](std::size_t i) {
    std::uint64_t word = 0;
    std::memcpy(&word, static_cast<const std::byte*>(from) + i * sizeof word, sizeof word);
    to[i].store(word, std::memory_order_relaxed);
  });
}

[[gnu::always_inline]] inline void load_words(void* to, const Word* from, std::size_t count) noexcept {
  for_each_word(count, [=](std::size_t i) {
    const std::uint64_t word = from[i].load(std::memory_order_relaxed);
    std::memcpy(static_cast<std::byte*>(to) + i * sizeof word, &word, sizeof word);
  });
}

/// Touches only `size` bytes of `from`, and pads the last word with zeros.
inline void store_bytes(Word* to, const void* from, std::size_t size) noexcept {
  const std::size_t whole = size / sizeof(Word);
  store_words(to, from, whole);
  if (size % sizeof(Word) == 0) return;
  std::uint64_t last = 0;
  std::memcpy(&last, static_cast<const std::byte*>(from) + whole * sizeof last, size % sizeof last);
  to[whole].store(last, std::memory_order_relaxed);
}

/// Touches only `size` bytes of `to`.
inline void load_bytes(void* to, const Word* from, std::size_t size) noexcept {
  const std::size_t whole = size / sizeof(Word);
  load_words(to, from, whole);
  if (size % sizeof(Word) == 0) return;
  const std::uint64_t last = from[whole].load(std::memory_order_relaxed);
  std::memcpy(static_cast<std::byte*>(to) + whole * sizeof last, &last, size % sizeof last);
}

}  // namespace rdmascope::ring
