#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/capture/contents.h"
#include "engine/model/schema.h"

/// What `info` shows: the contents of captures and CSV files, arranged by host and port.
namespace rdmascope::info {

/// Some frames, and the times of the first and the last. The times mean nothing while there are no frames.
struct Extent {
  std::uint64_t frames = 0;
  std::uint64_t lost = 0;
  Nanos first_ns = 0;
  Nanos last_ns = 0;

  void add(const Extent& more);
};

struct StreamEntry {
  Schema schema;  ///< The latest.
  Extent extent;
};

struct PortEntry {
  std::map<std::string, StreamEntry> streams;  ///< By name. Never empty.
  std::vector<capture::PortSettings> settings;

  /// That of a stream of the port itself, if there is one: a bond's member has another rate.
  [[nodiscard]] const Schema& schema() const;
  [[nodiscard]] Extent extent() const;
};

struct HostEntry {
  std::optional<capture::HostClock> clock;  ///< The worst state that was noted.
  std::map<std::string, PortEntry> ports;   ///< By Schema::port_name().

  [[nodiscard]] Extent extent() const;
};

struct FileEntry {
  std::string path;
  Extent extent;
  bool complete = true;
  std::vector<std::string> warnings;
};

struct Summary {
  bool simulated = false;  ///< Some of the data is.
  Extent extent;
  std::vector<FileEntry> files;
  std::map<std::string, HostEntry> hosts;
  std::vector<capture::Event> triggers;  ///< By time.
};

/// Reads every file whole. Throws an Error if none can be read; one among several gets a warning instead.
[[nodiscard]] Summary summarise(std::span<const std::string> paths);

[[nodiscard]] std::string to_text(const Summary& summary);
[[nodiscard]] std::string to_json(const Summary& summary);

}  // namespace rdmascope::info
