#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>

#include "engine/model/roles.h"
#include "engine/owners/tally.h"
#include "engine/ring/reader.h"
#include "engine/ring/writer.h"

namespace rdmascope::poll {

/// Follows a port's packets in the ring that has them, so that no counter is fetched twice. Times are Unix time.
class PacketRing {
 public:
  /// Gives `tally` the newest frame of the ring at `path`, if that is new. An empty path stands for no ring.
  void sample(const std::string& path, owners::Tally& tally);

 private:
  [[nodiscard]] bool open(const std::string& path);

  std::optional<ring::Reader> reader_;
  RoleSum tx_;
  RoleSum rx_;
  std::vector<std::uint64_t> values_;
  std::vector<Flags> flags_;
  std::optional<std::pair<Wide, Wide>> last_;  ///< The ring's totals, which `sample_`'s go on from.
  owners::PortSample sample_;
};

/// One port's streams of owners.
class OwnerRings {
 public:
  OwnerRings(const ring::Directory& directory, Schema port) : directory_(directory), port_(std::move(port)) {}

  /// A frame in each, the port's last. Throws an Error if a ring cannot be made, once the others have their frame.
  void publish(const owners::Row& port, const std::map<Process, owners::Tally::Account>& accounts, Nanos time_ns);
  void remove();

 private:
  struct Ring {
    std::size_t slot = 0;
    Schema schema;
    std::unique_ptr<ring::Writer> writer;
  };

  void write(Ring& ring, const owners::Row& row, Nanos time_ns);

  const ring::Directory& directory_;
  Schema port_;
  Ring own_;
  std::map<std::uint64_t, Ring> processes_;  ///< By account.
  std::set<std::size_t> slots_;
  std::string failure_;
};

}  // namespace rdmascope::poll
