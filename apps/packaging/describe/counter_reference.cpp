#include <fmt/core.h>

#include <algorithm>

#include "apps/packaging/describe/describe.h"
#include "apps/packaging/describe/wording.h"
#include "engine/base/quantity.h"
#include "engine/base/text.h"
#include "engine/model/catalog.h"
#include "engine/model/node_exporter.h"
#include "pmd/bar/family.h"

namespace rdmascope::describe {
namespace {

namespace bar = pmd::bar;

std::string code(std::string_view name) { return name.empty() ? "" : fmt::format("`{}`", name); }

std::string unit_of(const Counter& counter) {
  std::string text(to_string(counter.unit));
  if (counter.scale.multiplier != 1) text += fmt::format(" × {}", counter.scale.multiplier);
  if (counter.scale.divisor != 1) text += fmt::format(" / {}", counter.scale.divisor);
  return text;
}

std::string roles() {
  std::string text = "\n## Roles\n\n| Role | Unit | Period | Meaning |\n|---|---|---|---|\n";
  for (const catalog::Role& role : catalog::roles()) {
    text += fmt::format("| `{}` | {} | {} | {} |\n", role.name, to_string(role.unit), role.urgent ? "short" : "slow",
                        markdown(role.help));
  }
  return text;
}

std::string kernel_counters(const catalog::Family& family) {
  std::string text = fmt::format("\n### {}\n\n{}.", family.name, family.title);
  if (!family.base.empty()) text += fmt::format(" The counters of [{0}](#{0}) hold here too.", family.base);
  if (!family.netdev_driver.empty()) text += fmt::format(" `ethtool -i` calls the driver `{}`.", family.netdev_driver);
  if (const auto& [period, reason] = family.period_limit; period != 0) {
    text += fmt::format(" By default its `hw_counters` are read no more often than every {}: {}.",
                        format_duration(period), reason);
  }
  if (family.rows.empty()) return text + "\n";
  text += "\n\n| Counter | Role | Unit | Bits | Behaviour | Meaning |\n|---|---|---|---|---|---|\n";
  for (const catalog::Row& row : family.rows) {
    const Counter counter = catalog::describe(family, row);
    text += fmt::format("| `{}` | {} | {} | {} | {} | {} |\n", counter.name, code(counter.role), unit_of(counter),
                        counter.bits, to_string(counter.behaviour), markdown(counter.help));
  }
  return text;
}

/// A block of registers, and the NICs that share it.
struct SharedBlock {
  const bar::Block* block;
  bool clears;
  std::vector<std::string> nics;
};

std::vector<SharedBlock> bar_blocks() {
  std::vector<SharedBlock> blocks;
  for (const bar::Family& family : bar::families()) {
    for (const bar::Block& block : family.blocks) {
      auto known = std::ranges::find(blocks, block.registers.data(),
                                     [](const SharedBlock& each) { return each.block->registers.data(); });
      if (known == blocks.end()) known = blocks.insert(known, {&block, family.access == bar::Access::draining});
      known->nics.emplace_back(family.name);
    }
  }
  return blocks;
}

std::string registers(const SharedBlock& shared) {
  const bar::Block& block = *shared.block;
  std::string text = fmt::format(
      "\n### {0}: {1}\n\nThey {2}, and mean what they do for [{3}](#{3}).{4}\n\n"
      "| Counter | Role | Register | Offset | Stride | Bits |\n|---|---|---|---|---|---|\n",
      join(shared.nics), block.title, shared.clears ? "clear when read" : "wrap", block.catalog,
      block.unverified ? " They need `--allow-unverified`." : "");
  for (const bar::Register& row : block.registers) {
    text += fmt::format("| `{}` | {} | `{}` | {:#x} | {} | {} |\n", row.name(),
                        code(catalog::describe(block.catalog, row.name()).role), row.mnemonic, row.offset, row.stride,
                        row.bits);
  }
  return text;
}

std::string node_exporter_names() {
  std::string text = "\n## node_exporter's names\n\n| Counter | Metric of `serve` |\n|---|---|\n";
  for (const auto& [counter, metric] : kNodeMetrics) text += fmt::format("| `{}` | `{}` |\n", counter, metric);
  return text;
}

}  // namespace

std::string counter_reference() {
  std::string page = roles() + "\n## Counters by driver\n";
  for (const catalog::Family& family : catalog::families()) page += kernel_counters(family);
  page += "\n## BAR registers\n";
  for (const SharedBlock& block : bar_blocks()) page += registers(block);
  return page + node_exporter_names();
}

}  // namespace rdmascope::describe
