#include "engine/model/schema.h"

#include <algorithm>
#include <array>

namespace rdmascope {

Nanos Schema::refresh_ns() const {
  Nanos longest = 0;
  for (const Counter& counter : counters) longest = std::max(longest, counter.refresh_ns);
  return longest;
}

std::string Schema::port_name() const {
  const std::string node = lid && scope == Scope::remote ? std::to_string(*lid) + ":" : "";
  return device + "/" + node + (port ? std::to_string(*port) : "-");
}

std::string_view to_string(Scope scope) {
  static constexpr std::array kNames{"port", "device", "member", "remote", "qp_set", "owner"};
  return kNames.at(static_cast<std::size_t>(scope));
}

Scope implied_scope(const Schema& schema) {
  if (schema.metadata.contains("remote")) return Scope::remote;
  if (!schema.label.empty()) return schema.source == "ethtool" ? Scope::member : Scope::qp_set;
  return schema.port ? Scope::port : Scope::device;
}

}  // namespace rdmascope
