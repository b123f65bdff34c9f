#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/model/driver.h"
#include "pmd/sysfs/kept_fd.h"
#include "pmd/sysfs/pma_widths.h"

namespace rdmascope::pmd::sysfs {

struct CounterFile {
  std::string path;                      ///< From the port's or the device's directory.
  std::optional<std::size_t> pma_field;  ///< Set if its readings may show that `bits` is wrong.
  std::uint8_t bits = 64;
};

/// Reads one file a counter, with one pread each.
class FileDriver final : public Driver {
 public:
  /// Throws an Error if the directory cannot be opened. A file that cannot be is only a missing value.
  FileDriver(std::string directory, std::vector<CounterFile> files, std::shared_ptr<PmaWidths> widths);

  [[nodiscard]] ReadResult read(std::span<std::uint64_t> raw, std::span<std::uint8_t> errors) noexcept override;
  [[nodiscard]] std::string explain(ReadResult failure) const override;

 private:
  /// All that a good read touches.
  struct Shortcut {
    int fd = -1;                         ///< -1 while the file needs read_with_care().
    std::uint64_t telling = UINT64_MAX;  ///< A reading this large says something about the counter's width.
  };

  struct File : CounterFile {
    KeptFd fd;
    ino_t inode = 0;
    int error = 0;
    Nanos failing_since = 0;
    Nanos retry_at = 0;
  };

  [[nodiscard]] Fd open(const File& file) const noexcept;
  void keep_open(std::size_t index) noexcept;
  [[nodiscard]] int read_with_care(std::size_t index, std::uint64_t& value) noexcept;
  void back_off(std::size_t index, int error) noexcept;
  [[nodiscard]] bool width_holds(std::size_t index, std::uint64_t value) noexcept;
  void follow_replaced_files() noexcept;
  [[nodiscard]] ReadResult judge(std::span<const std::uint8_t> errors) const noexcept;

  std::string path_;
  Fd directory_;  ///< Follows a rename of the device, which a path would not.
  bool plain_files_;
  Nanos next_check_ = 0;
  std::vector<Shortcut> shortcuts_;
  std::vector<File> files_;
  std::shared_ptr<PmaWidths> widths_;
};

}  // namespace rdmascope::pmd::sysfs
