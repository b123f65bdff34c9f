#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "engine/base/nanos.h"

namespace rdmascope::record {

/// The names of a recording's files. "{host}-{time}.rsc" gives gpu017-20261225T031207Z.rsc, and with a number
/// gpu017-20261225T031207Z.000001.rsc.
class FileNames {
 public:
  /// Throws a UsageError if {time} is in the name of a directory.
  FileNames(const std::string& pattern, std::string host);

  [[nodiscard]] bool has_time() const;
  [[nodiscard]] std::string plain(Nanos unix_ns) const;
  [[nodiscard]] std::string numbered(Nanos unix_ns, std::uint64_t number) const;
  /// The number in a name without a directory, if numbered() could have made it at some time.
  [[nodiscard]] std::optional<std::uint64_t> number_in(std::string_view name) const;

  /// Empty, or ends in a slash.
  [[nodiscard]] const std::string& directory() const noexcept { return directory_; }
  /// With {time} left in it.
  [[nodiscard]] std::string pattern() const { return directory_ + stem_ + extension_; }
  /// Tells this recording from those of other hosts and names, wherever its directory is mounted.
  [[nodiscard]] std::string series() const { return host_ + '/' + stem_ + extension_; }

 private:
  std::string host_;
  std::string directory_;
  std::string stem_;
  std::string extension_;
};

}  // namespace rdmascope::record
