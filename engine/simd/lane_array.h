#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <new>

namespace rdmascope::simd {

/// `count`, rounded up to the 32-bit lanes of the widest vector there is (SVE's 2048 bits).
[[nodiscard]] constexpr std::size_t padded_lanes(std::size_t count) noexcept { return (count + 63) / 64 * 64; }

/// A zeroed array that a kernel may read and write in whole, aligned vectors.
template <class T>
class LaneArray {
 public:
  explicit LaneArray(std::size_t count) : lanes_(new (kAlignment) T[padded_lanes(count)]()) {}

  [[nodiscard]] T* data() noexcept { return lanes_.get(); }
  [[nodiscard]] const T* data() const noexcept { return lanes_.get(); }
  T& operator[](std::size_t lane) noexcept { return lanes_[lane]; }
  const T& operator[](std::size_t lane) const noexcept { return lanes_[lane]; }

 private:
  static constexpr std::align_val_t kAlignment{64};
  struct Delete {
    void operator()(T* lanes) const noexcept { ::operator delete[](lanes, kAlignment); }
  };
  std::unique_ptr<T[], Delete> lanes_;
};

}  // namespace rdmascope::simd
