#pragma once

#include <concepts>
#include <cstdio>
#include <map>
#include <string>
#include <vector>

#include "engine/model/frame_sink.h"
#include "engine/model/roles.h"

namespace rdmascope::export_ {

/// Writes a line of JSON a frame, with every number exact. Errors are left in `out` for the caller to find.
class JsonlWriter final : public FrameSink {
 public:
  explicit JsonlWriter(std::FILE* out) : out_(out) {}

  void begin_stream(StreamId id, const Schema& schema) override;
  void frames(StreamId id, const FrameBlock& block) override;
  void end_stream(StreamId id) override { streams_.erase(id); }

 private:
  struct Stream {
    std::string identity;  ///< The line up to the value of "seq".
    std::vector<std::string> counter_keys;
    std::vector<RoleSum> roles;
    std::vector<std::string> role_keys;
  };

  void add_values(const Stream& stream, const std::uint64_t* values, const Flags* flags);
  void add_roles(const Stream& stream, const std::uint64_t* values, const Flags* flags);
  void add_flags(const Stream& stream, const Flags* flags);
  void add_pma(const PmaView& view);
  void add(std::string_view before, std::integral auto number);
  void close(char bracket);

  std::FILE* out_;
  std::map<StreamId, Stream> streams_;
  std::string line_;
};

}  // namespace rdmascope::export_
