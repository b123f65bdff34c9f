// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include <cerrno>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "rdmascope.h"

/// librdmascope for C++17: it owns the handles and the buffers, and throws. rdmascope.h documents each call.
namespace rdmascope::client {

class Error : public std::runtime_error {
 public:
  explicit Error(int code) : std::runtime_error(rdmascope_error()), code_(code) {}
  /// A positive errno.
  [[nodiscard]] int code() const noexcept { return code_; }

 private:
  int code_;
};

/// The ring will have no more frames: it was replaced, stopped, killed or damaged. Reader::follow() may go on.
class Ended : public Error {
 public:
  using Error::Error;
};

namespace detail {

inline int checked(int result) {
  if (result >= 0) return result;
  if (result == -EINTR) return 0;
  if (result == -ESTALE || result == -EPIPE || result == -EIO) throw Ended(-result);
  throw Error(-result);
}

inline const char* or_default(const std::string& directory) { return directory.empty() ? nullptr : directory.c_str(); }

struct Close {
  void operator()(rdmascope_list* list) const noexcept { rdmascope_list_close(list); }
  void operator()(rdmascope_reader* reader) const noexcept { rdmascope_close(reader); }
};

}  // namespace detail

/// The streams of a directory, or of the default engine: `for (const rdmascope_stream* stream : Streams())`.
class Streams {
 public:
  explicit Streams(const std::string& directory = "") {
    rdmascope_list* list = nullptr;
    const int count = detail::checked(rdmascope_list_open(detail::or_default(directory), &list));
    list_.reset(list);
    for (int i = 0; i < count; ++i) streams_.push_back(rdmascope_list_get(list, static_cast<std::size_t>(i)));
  }

  [[nodiscard]] std::size_t size() const noexcept { return streams_.size(); }
  [[nodiscard]] const rdmascope_stream* operator[](std::size_t index) const { return streams_[index]; }
  [[nodiscard]] auto begin() const noexcept { return streams_.begin(); }
  [[nodiscard]] auto end() const noexcept { return streams_.end(); }

 private:
  std::unique_ptr<rdmascope_list, detail::Close> list_;
  std::vector<const rdmascope_stream*> streams_;
};

/// One frame, in its reader's buffers: valid until that reader next reads or follows.
struct Frame : rdmascope_frame {
  const std::uint64_t* values;
  const std::uint8_t* value_flags;
  const rdmascope_pma* pma;  ///< Null unless the stream has a PMA view. Reader::latest() gives none.

  /// In bytes, packets, events or nanoseconds on every NIC.
  [[nodiscard]] std::uint64_t value(const rdmascope_role& role) const { return rdmascope_role_value(&role, values); }
  /// In the hardware's unit.
  [[nodiscard]] std::uint64_t total(const rdmascope_role& role) const { return rdmascope_role_total(&role, values); }
  [[nodiscard]] std::uint8_t flags_of(const rdmascope_role& role) const {
    return rdmascope_role_flags(&role, value_flags);
  }
};

enum class Waiting : unsigned { sleep = RDMASCOPE_SLEEP, spin = RDMASCOPE_SPIN };

class Reader {
 public:
  /// An empty `directory` means the default engine's.
  Reader(const std::string& directory, const std::string& stream, unsigned options = 0) {
    rdmascope_reader* reader = nullptr;
    detail::checked(rdmascope_open(detail::or_default(directory), stream.c_str(), options, &reader));
    reader_.reset(reader);
  }

  [[nodiscard]] rdmascope_reader* get() const noexcept { return reader_.get(); }
  [[nodiscard]] const rdmascope_stream& stream() const noexcept { return *rdmascope_get_stream(get()); }

  /// The index of a counter's value. Like role(), it throws an Error that lists what exists.
  [[nodiscard]] std::size_t counter(const std::string& name) const {
    return static_cast<std::size_t>(detail::checked(rdmascope_find_counter(&stream(), name.c_str())));
  }
  [[nodiscard]] const rdmascope_role& role(const std::string& name) const {
    const rdmascope_role* const found = rdmascope_find_role(&stream(), name.c_str());
    if (found == nullptr) throw Error(ENOENT);
    return *found;
  }

  /// The frames that have arrived, `max` at most. Allocates only when a burst needs more room than any before it.
  const std::vector<Frame>& burst(std::size_t max = 256) {
    make_room(max);
    rdmascope_pma* const pma = stream().pma_view != 0 ? pma_.data() : nullptr;
    return view(rdmascope_burst_pma(get(), headers_.data(), values_.data(), flags_.data(), pma, max), pma);
  }
  /// Null if there is none yet.
  const Frame* next() { return burst(1).empty() ? nullptr : frames_.data(); }
  const Frame* latest() {
    make_room(1);
    const int result = rdmascope_latest(get(), headers_.data(), values_.data(), flags_.data());
    return view(result, nullptr).empty() ? nullptr : frames_.data();
  }

  /// Each is false after the timeout, or after a signal.
  bool wait(std::chrono::nanoseconds timeout, Waiting how = Waiting::sleep) {
    return detail::checked(rdmascope_wait(get(), timeout.count(), static_cast<unsigned>(how))) != 0;
  }
  bool follow(std::chrono::nanoseconds timeout) {
    return detail::checked(rdmascope_follow(get(), timeout.count())) != 0;
  }

  [[nodiscard]] rdmascope_writer writer() {
    rdmascope_writer status{};
    detail::checked(rdmascope_get_writer(get(), &status));
    return status;
  }
  [[nodiscard]] std::vector<std::uint64_t> origins() const {
    std::vector<std::uint64_t> result(stream().counter_count);
    rdmascope_get_origins(get(), result.data());
    return result;
  }

 private:
  void make_room(std::size_t frames) {
    const auto grow = [](auto& room, std::size_t size) {
      if (room.size() < size) room.resize(size);
    };
    grow(headers_, frames);  // First: it throws if the product below could overflow.
    grow(pma_, frames);
    grow(values_, frames * stream().counter_count);
    grow(flags_, frames * stream().counter_count);
    frames_.reserve(frames);
  }

  const std::vector<Frame>& view(int result, const rdmascope_pma* pma) {
    frames_.clear();
    const auto count = static_cast<std::size_t>(detail::checked(result));
    const std::size_t width = stream().counter_count;
    for (std::size_t i = 0; i < count; ++i) {
      frames_.push_back({headers_[i], &values_[i * width], &flags_[i * width], pma != nullptr ? pma + i : nullptr});
    }
    return frames_;
  }

  std::unique_ptr<rdmascope_reader, detail::Close> reader_;
  std::vector<rdmascope_frame> headers_;
  std::vector<std::uint64_t> values_;
  std::vector<std::uint8_t> flags_;
  std::vector<rdmascope_pma> pma_;
  std::vector<Frame> frames_;
};

}  // namespace rdmascope::client
