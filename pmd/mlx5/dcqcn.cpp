#include "pmd/mlx5/dcqcn.h"

#include <fmt/core.h>

#include "engine/base/text.h"
#include "pmd/mlx5/replies.h"

namespace rdmascope::pmd::mlx5 {
namespace {

struct DcqcnHalf {
  Point point;
  std::string_view prefix;
  std::span<const Row> parameters;
};

constexpr DcqcnHalf kDcqcnHalves[] = {
    {Point::reaction, "rp", kReactionParameters},
    {Point::notification, "np", kNotificationParameters},
};

}  // namespace

Metadata read_dcqcn(std::span<const std::shared_ptr<Channel>> channels) {
  const auto query = [&](const Command& command) {
    Reply reply;
    for (const auto& channel : channels) {
      reply = channel->query(command);
      if (reply.status.ok()) break;
    }
    return reply;
  };
  Metadata settings;
  for (const auto& [point, prefix, parameters] : kDcqcnHalves) {
    if (const Reply reply = query(query_congestion_parameters(point)); reply.status.ok()) {
      for (const Row& row : parameters) settings[fmt::format("dcqcn.{}", row.name)] = std::to_string(reply[row.field]);
    }
    std::vector<std::string> enabled;
    unsigned priority = 0;
    for (; priority < kPriorities; ++priority) {
      const Reply reply = query(query_congestion_status(point, priority));
      if (!reply.status.ok()) break;
      if (reply[kCongestionEnabled] != 0) enabled.push_back(std::to_string(priority));
    }
    if (priority == kPriorities) {
      settings[fmt::format("dcqcn.{}_enabled_priorities", prefix)] = enabled.empty() ? "none" : join(enabled, ",");
    }
  }
  return settings;
}

}  // namespace rdmascope::pmd::mlx5
