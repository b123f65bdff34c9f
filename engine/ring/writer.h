#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "engine/model/frame.h"
#include "engine/model/schema.h"
#include "engine/ring/status.h"

namespace rdmascope::ring {

/// A directory of rings, held by the one engine that may write to it.
class Directory {
 public:
  /// Creates it if need be and removes the rings of an earlier engine. Throws an Error if another engine holds it, or
  /// if another user could write to it or replace it. Only this user and, if it is not empty, `group` can read it.
  explicit Directory(std::string path, const std::string& group = "");
  ~Directory();

  /// A fresh directory that is removed with this object, for a command that polls for itself.
  [[nodiscard]] static std::unique_ptr<Directory> make_private();

  [[nodiscard]] const std::string& path() const;
};

/// Where `run` publishes by default: /run/rdmascope if this user may write there, else /dev/shm/rdmascope-UID.
[[nodiscard]] std::string default_directory_for_writing();
/// The first of those two in which an engine is running, or "".
[[nodiscard]] std::string find_default_engine();

/// One frame on its way into a ring.
struct Sample {
  Nanos time_ns;
  Nanos monotonic_ns;  ///< The same moment on CLOCK_MONOTONIC: the writer's heartbeat.
  Nanos read_ns;
  std::uint32_t missed;
  Flags any_flags;
  const std::uint64_t* values;
  const Flags* flags;  ///< Read only if `any_flags` is not 0. Readable up to the next multiple of 8.
  const PmaView* pma;  ///< Read only if the schema has a PMA view.
};

/// The writing end of one stream. It never waits, and makes no system call between construction and its end.
class Writer {
 public:
  struct Options {
    std::uint64_t bytes = 0;      ///< For the slots; 0 to size them by the period.
    std::uint64_t first_seq = 0;  ///< To go on from the ring that this one replaces.
  };

  /// Makes the file, with every page present, and renames it into place. Throws an Error.
  Writer(const Directory& directory, const Schema& schema, Options options);
  /// Marks the ring stopped. The file stays, so that its last frames can be read.
  ~Writer();

  void publish(const Sample& sample) noexcept;
  /// For each counter, the part of its total that was counted before its last reset. Set before that frame is
  /// published.
  void set_origins(std::span<const std::uint64_t> origins) noexcept;
  [[nodiscard]] std::uint64_t next_seq() const noexcept;

  // Any thread may call these, even while the poller is blocked in a read.
  [[nodiscard]] WriterStatus status() const noexcept;
  void set_cpu(int cpu) noexcept;
  void set_clock_ahead(Nanos ahead) noexcept;
  void mark_stopped() noexcept;
  /// Marks it stopped and removes its file, unless a successor has taken the name.
  void remove() noexcept;
  /// False once someone has deleted or truncated the file. The engine then makes a new one.
  [[nodiscard]] bool intact() const noexcept;
};

}  // namespace rdmascope::ring
