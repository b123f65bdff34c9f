#pragma once

#include <string>

#include "apps/top/columns.h"

/// The view as lines for a pipe or a log.
namespace rdmascope::top {

[[nodiscard]] std::string plain_heading();

/// A line for each port, with one word under each heading.
[[nodiscard]] std::string plain_ports(const Board& board, const Column* sort);

/// A comment line for each.
[[nodiscard]] std::string plain_news(const News& news);

}  // namespace rdmascope::top
