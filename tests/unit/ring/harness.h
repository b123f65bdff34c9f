#pragma once

#include <gtest/gtest.h>
#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "engine/ring/writer.h"
#include "tests/support/child.h"

namespace rdmascope::ring {

/// Counters c0, c1 and so on, at a period of 1 ms. c0 and c1 add up to the role rx_bytes, in 4-byte words.
[[nodiscard]] Schema test_schema(const std::string& name = "nic0/1/test", std::size_t counters = 13);

// Everything in a test frame follows from its sequence number, so any reader can tell a torn one.
[[nodiscard]] constexpr std::uint64_t value_in(std::uint64_t seq, std::size_t counter) {
  return seq * 0x9e3779b97f4a7c15 + counter;
}
[[nodiscard]] constexpr Flags flag_in(std::uint64_t seq, std::size_t counter) {
  return seq % 5 == 3 && counter % 2 == 0 ? 1 << (seq + counter) % 4 : 0;
}
[[nodiscard]] constexpr Nanos time_of(std::uint64_t seq) { return kSecond + static_cast<Nanos>(seq) * kMillisecond; }
[[nodiscard]] bool is_whole(std::uint64_t seq, Nanos time, const std::vector<std::uint64_t>& values,
                            const std::vector<Flags>& flags);

/// Publishes test frames.
class TestWriter : public Writer {
 public:
  /// Its ring keeps exactly `capacity` frames.
  TestWriter(const Directory& directory, const Schema& schema, std::uint64_t capacity = 63,
             std::uint64_t first_seq = 0);
  void write(std::uint64_t frames = 1);

 private:
  std::vector<std::uint64_t> values_;
  std::vector<Flags> flags_;
};

/// False if `condition` is still false after a minute.
[[nodiscard]] bool eventually(const std::function<bool()>& condition);

/// The message of the exception that `action` throws, or "no error".
[[nodiscard]] std::string error_of(const std::function<void()>& action);
#define EXPECT_SAYS(text, part) EXPECT_PRED_FORMAT2(testing::IsSubstring, part, text)

void write_file(const std::string& path, const std::string& bytes, off_t offset = 0);

/// Each test has a scratch directory, and a name for a ring directory inside it.
class RingTest : public testing::Test {
 protected:
  RingTest();
  ~RingTest() override;

  /// The file of the stream that test_schema() names by default.
  [[nodiscard]] std::string ring_file() const { return rings_ + "/nic0+1+test.ring"; }
  /// For a child: publishes that stream as fast as it can, for ever.
  [[noreturn]] void flood(std::uint64_t capacity) const;

  std::string scratch_;
  std::string rings_;
};

}  // namespace rdmascope::ring
