#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/model/catalog.h"
#include "engine/model/frame_sink.h"

namespace rdmascope {

/// Whether a role counts for the whole link, whichever function reads it: pause, wire traffic and physical errors.
[[nodiscard]] bool is_link_role(std::string_view role);

/// Which streams speak for which port. Every reader joins streams through this, so that all show the same rows.
///
/// A row is a port. It is a device only if that device's own streams belong to none of its ports.
class Topology {
 public:
  using Row = std::pair<std::string, std::string>;  ///< The host, and Schema::port_name().

  /// Where a row gets one role from.
  struct Join {
    /// Parts add up: each member of a bond is one, and so are an RDMA engine's discards beside its port's. Within a
    /// part the streams stand in for one another, the fastest first. Empty if the role is unknown on this row.
    std::vector<std::vector<StreamId>> parts;
    std::size_t members = 0;  ///< How many of the parts are a bond's members.
    std::string owner;        ///< The name of the row that has the same counts as its own; empty if this one does.
  };

  [[nodiscard]] static Row row_of(const Schema& stream) { return {stream.host, stream.port_name()}; }

  /// Makes the stream's port known before the stream begins. A port stays known after its streams have ended.
  void expect(const Schema& stream);
  /// `stream` must stay at its address until it is removed.
  void add(StreamId id, const Schema& stream);
  void remove(StreamId id);

  /// The rows that a stream counts for. A QP set has none.
  [[nodiscard]] std::vector<Row> rows_of(const Schema& stream) const;
  /// The rows whose joins may change when `stream` is added or removed.
  [[nodiscard]] std::set<Row> rows_near(const Schema& stream) const;
  /// The ports that are on the same link as `row`, itself included.
  [[nodiscard]] std::vector<Row> link_rows(const Row& row) const;
  /// A stream of the row without its counters, for the names. `row` must be known.
  [[nodiscard]] const Schema& describe(const Row& row) const { return rows_.at(row).schema; }

  [[nodiscard]] Join join(const Row& row, std::string_view role) const;

 private:
  struct Entry {
    Schema schema;
    std::vector<StreamId> streams;
    bool virtual_function = false;
  };
  struct Reading {
    Nanos resolution_ns;
    catalog::Layer layer;
  };
  struct Stream {
    const Schema* schema;
    std::map<std::string, Reading, std::less<>> roles;
  };

  /// From the row's own streams, its members and its device, without the rest of its link.
  [[nodiscard]] Join join_own(const Row& row, std::string_view role) const;
  /// Another port of the row's link that has a link role: a physical function if there is one.
  [[nodiscard]] std::optional<Row> find_lender(const Row& row, std::string_view role) const;
  [[nodiscard]] const Reading& reading(StreamId id, std::string_view role) const {
    return streams_.at(id).roles.find(role)->second;
  }
  [[nodiscard]] std::vector<StreamId> fastest_first(std::vector<StreamId> ids, std::string_view role) const;

  std::map<Row, Entry> rows_;
  std::map<Row, std::set<Row>> ports_of_device_;    ///< By host and device.
  std::map<Row, std::set<Row>> ports_of_link_;      ///< By host and link.
  std::map<Row, std::set<StreamId>> link_readers_;  ///< By host and link role.
  std::map<StreamId, Stream> streams_;
};

}  // namespace rdmascope
