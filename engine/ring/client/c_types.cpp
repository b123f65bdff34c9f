#include "engine/ring/client/c_types.h"

#include <utility>

#include "engine/ring/status.h"

namespace rdmascope::ring {
namespace {

constexpr bool same(auto ours, auto theirs) { return static_cast<unsigned>(ours) == static_cast<unsigned>(theirs); }

static_assert(same(Unit::flows, RDMASCOPE_UNIT_FLOWS) && same(Behaviour::gauge, RDMASCOPE_GAUGE) &&
              same(LinkLayer::ethernet, RDMASCOPE_LINK_ETHERNET) && same(WriterState::killed, RDMASCOPE_KILLED));
static_assert(kSaturated == RDMASCOPE_SATURATED && kReset == RDMASCOPE_RESET && kMissing == RDMASCOPE_MISSING &&
              kUncertain == RDMASCOPE_UNCERTAIN);
static_assert(sizeof(rdmascope_frame) == 64 && sizeof(rdmascope_writer) == 128 &&
              sizeof(rdmascope_pma) == sizeof(PmaView));

rdmascope_counter to_c(const Counter& counter) {
  return {.size = sizeof(rdmascope_counter),
          .name = counter.name.c_str(),
          .role = counter.role.c_str(),
          .help = counter.help.c_str(),
          .refresh_ns = counter.refresh_ns,
          .multiplier = counter.scale.multiplier,
          .divisor = counter.scale.divisor,
          .unit = static_cast<std::uint32_t>(counter.unit),
          .behaviour = static_cast<std::uint32_t>(counter.behaviour),
          .bits = counter.bits,
          .priority = counter.priority};
}

rdmascope_role to_c(const RoleSum& sum) {
  return {.size = sizeof(rdmascope_role),
          .name = sum.role.c_str(),
          .counters = sum.counters.data(),
          .counter_count = static_cast<std::uint32_t>(sum.counters.size()),
          .multiplier = sum.scale.multiplier,
          .divisor = sum.scale.divisor,
          .unit = static_cast<std::uint32_t>(sum.unit)};
}

}  // namespace

CStream::CStream(Schema schema) : schema_(std::move(schema)), sums_(role_sums(schema_.counters)) {
  for (const std::string& alias : schema_.aliases) aliases_.push_back(alias.c_str());
  aliases_.push_back(nullptr);
  for (const auto& [key, value] : schema_.metadata) metadata_.insert(metadata_.end(), {key.c_str(), value.c_str()});
  metadata_.push_back(nullptr);
  for (const Counter& counter : schema_.counters) counters_.push_back(to_c(counter));
  for (const RoleSum& sum : sums_) roles_.push_back(to_c(sum));
  for (const rdmascope_counter& counter : counters_) counter_pointers_.push_back(&counter);
  for (const rdmascope_role& role : roles_) role_pointers_.push_back(&role);

  stream_ = {.size = sizeof stream_,
             .name = schema_.name.c_str(),
             .host = schema_.host.c_str(),
             .device = schema_.device.c_str(),
             .driver = schema_.driver.c_str(),
             .source = schema_.source.c_str(),
             .label = schema_.label.c_str(),
             .aliases = aliases_.data(),
             .metadata = metadata_.data(),
             .counters = counter_pointers_.data(),
             .roles = role_pointers_.data(),
             .counter_count = static_cast<std::uint32_t>(counters_.size()),
             .role_count = static_cast<std::uint32_t>(roles_.size()),
             .port = schema_.port ? std::int64_t{*schema_.port} : -1,
             .rate_bps = schema_.rate_bps,
             .period_ns = schema_.period_ns,
             .read_cost_ns = schema_.read_cost_ns,
             .lid = schema_.lid ? *schema_.lid : -1,
             .link_layer = static_cast<std::uint32_t>(schema_.link_layer),
             .simulated = schema_.simulated,
             .pma_view = schema_.pma_view};
}

}  // namespace rdmascope::ring
