#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "engine/base/fd.h"
#include "engine/ring/locations.h"

namespace rdmascope::ring {

/// A directory of rings, held by the one engine that may write to it.
class Directory {
 public:
  /// Creates it if need be and removes the rings of an earlier engine. Throws an Error if another engine holds it, or
  /// if another user could write to it or replace it. Only this user and, if it is not empty, `group` can read it.
  explicit Directory(std::string path, const std::string& group = "");
  ~Directory();

  /// A fresh directory that is removed with this object, for a command that polls for itself. Those that killed
  /// processes left behind are removed first.
  [[nodiscard]] static std::unique_ptr<Directory> make_private();
  /// Those in which a recorder of this user is polling for itself.
  [[nodiscard]] static std::vector<std::string> private_with_recorder();

  [[nodiscard]] const std::string& path() const { return path_; }
  /// The Unix time of its construction, which tells one engine's rings from another's.
  [[nodiscard]] std::uint64_t engine() const noexcept { return engine_; }

  /// A new file with a writer's lock on it, which no reader can see yet. It is removed unless it is put in place.
  class Draft {
   public:
    /// Makes the directory again if someone has deleted it. Any thread may do this.
    explicit Draft(const Directory& directory);
    Draft(const Draft&) = delete;
    Draft& operator=(const Draft&) = delete;
    ~Draft();

    [[nodiscard]] const Fd& file() const noexcept { return file_; }
    /// Gives it `name` in one step, replacing any file of that name.
    [[nodiscard]] Fd put_in_place(const std::string& name);

   private:
    friend class Directory;
    Draft(const std::string& directory, std::optional<gid_t> group);

    std::string directory_;
    std::optional<gid_t> group_;
    std::string path_;
    Fd file_;
  };

 private:
  const Directory& held() const;
  void claim() const;

  std::string path_;
  std::optional<gid_t> group_;
  std::uint64_t engine_;
  bool private_ = false;

  mutable std::mutex mutex_;
  /// Keeps other engines out. Readers cannot open it, so they cannot keep an engine out.
  mutable Fd lock_;
  /// Shows readers that an engine is running.
  mutable Fd engine_file_;
};

}  // namespace rdmascope::ring
