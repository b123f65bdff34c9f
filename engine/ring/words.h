#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "engine/ring/layout.h"

/// Copies to and from a slot. The accesses are relaxed: the fences around a stamp give them their order.
namespace rdmascope::ring {

using layout::Word;

/// So many bytes in one register, at any address.
template <std::size_t kBytes>
struct Register {
  using Type [[gnu::vector_size(kBytes), gnu::aligned(1), gnu::may_alias]] = std::uint64_t;
};

/// Copies whole lines and returns how many words that was. On x86 a vector access orders exactly as a relaxed one does;
/// `volatile` holds the compiler to making it once, between the fences. Elsewhere, and for a thread sanitizer, all
/// words go through atomics.
template <std::size_t kBytes>
[[gnu::always_inline]] inline std::size_t copy_lines([[maybe_unused]] void* to, [[maybe_unused]] const void* from,
                                                     [[maybe_unused]] std::size_t count) noexcept {
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
  using Vector = typename Register<kBytes>::Type;
  constexpr std::size_t kWordsInLine = layout::kLine / sizeof(Word);
  const std::size_t words = count - count % kWordsInLine;
  for (std::size_t line = 0; line < words * sizeof(Word); line += layout::kLine) {
#pragma GCC unroll 4
    for (std::size_t at = line; at != line + layout::kLine; at += kBytes) {
      // The casts stand in place: a variable declared `auto` would lose the type's licence to be unaligned.
      *reinterpret_cast<volatile Vector*>(static_cast<std::byte*>(to) + at) =
          *reinterpret_cast<const volatile Vector*>(static_cast<const std::byte*>(from) + at);
    }
  }
  return words;
#else
  return 0;
#endif
}

/// What every x86-64 CPU moves at once.
inline constexpr std::size_t kBaselineBytes = 16;

template <std::size_t kBytes = kBaselineBytes>
[[gnu::always_inline]] inline void store_words(Word* to, const void* from, std::size_t count) noexcept {
  for (std::size_t i = copy_lines<kBytes>(to, from, count); i < count; ++i) {
    std::uint64_t word = 0;
    std::memcpy(&word, static_cast<const std::byte*>(from) + i * sizeof word, sizeof word);
    to[i].store(word, std::memory_order_relaxed);
  }
}

[[gnu::always_inline]] inline void load_words(void* to, const Word* from, std::size_t count) noexcept {
  for (std::size_t i = copy_lines<kBaselineBytes>(to, from, count); i < count; ++i) {
    const std::uint64_t word = from[i].load(std::memory_order_relaxed);
    std::memcpy(static_cast<std::byte*>(to) + i * sizeof word, &word, sizeof word);
  }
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
