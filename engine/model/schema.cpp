#include "engine/model/schema.h"

#include <algorithm>

namespace rdmascope {

Nanos Schema::refresh_ns() const {
  Nanos longest = 0;
  for (const Counter& counter : counters) longest = std::max(longest, counter.refresh_ns);
  return longest;
}

std::string Schema::port_name() const {
  const std::string node = lid && metadata.contains("remote") ? std::to_string(*lid) + ":" : "";
  return device + "/" + node + (port ? std::to_string(*port) : "-");
}

}  // namespace rdmascope
