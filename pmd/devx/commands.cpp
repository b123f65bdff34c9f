#include "pmd/devx/commands.h"

#include <algorithm>
#include <initializer_list>
#include <utility>

namespace rdmascope::pmd::devx {
namespace {

constexpr Field kOpcode{0, 16};
constexpr Field kModifier{48, 16};

struct Kind {
  std::string_view name;
  std::uint16_t opcode;
  std::uint16_t modifier;
  std::uint16_t input_size;
  std::uint16_t reply_size;
  Field clear{};  ///< Empty if the command has no such bit.
};

constexpr std::uint16_t kCurrentGeneralCapabilities = 1;
constexpr std::uint16_t kReadRegister = 1;  // 0 writes it.

constexpr Kind kCapabilities{"QUERY_HCA_CAP", 0x100, kCurrentGeneralCapabilities, 16, 4112};
constexpr Kind kLag{"QUERY_LAG", 0x842, 0, 16, 16};
constexpr Kind kStatus{"QUERY_CONG_STATUS", 0x822, 0, 16, 16};
constexpr Kind kParameters{"QUERY_CONG_PARAMS", 0x824, 0, 16, 272};
constexpr Kind kStatistics{"QUERY_CONG_STATISTICS", 0x826, 0, 16, 272, {64, 1}};
constexpr Kind kVport{"QUERY_VPORT_COUNTER", 0x770, 0, 32, 528, {192, 1}};
constexpr Kind kPpcnt{"ACCESS_REGISTER_USER (PPCNT)", 0xB0C, kReadRegister, 272, 272, {160, 1}};

constexpr Field kCongestionPriority{88, 4};
constexpr Field kCongestionProtocol{92, 4};
constexpr Field kVportPort{76, 4};
constexpr Field kRegisterId{80, 16};
constexpr Field kPpcntPort{136, 8};
constexpr Field kPpcntGroup{154, 6};
constexpr Field kPpcntPriority{187, 5};

constexpr unsigned kPpcntRegister = 0x5008;
constexpr unsigned kPerPriorityGroup = 0x10;

}  // namespace

class CommandBuilder {
 public:
  static consteval Command build(const Kind& kind, std::initializer_list<std::pair<Field, std::size_t>> fields = {}) {
    Command command;
    command.name_ = kind.name;
    command.input_size_ = kind.input_size;
    command.reply_size_ = kind.reply_size;
    set(command, kOpcode, kind.opcode);
    set(command, kModifier, kind.modifier);
    for (const auto& [field, value] : fields) set(command, field, value);
    return command;
  }

 private:
  static consteval void set(Command& command, Field field, std::size_t value) {
    for (unsigned bit = field.bit + field.bits; bit-- > field.bit; value >>= 1) {
      command.input_[bit / 8] |= (value & 1) << (7 - bit % 8);
    }
  }
};

namespace {

template <std::size_t... kIndex>
consteval auto parameter_queries(std::index_sequence<kIndex...> /*points*/) {
  return std::array{CommandBuilder::build(kParameters, {{kCongestionProtocol, kIndex + 1}})...};
}

template <std::size_t... kIndex>
consteval auto status_queries(std::index_sequence<kIndex...> /*points and priorities*/) {
  return std::array{CommandBuilder::build(
      kStatus, {{kCongestionProtocol, kIndex / kPriorities + 1}, {kCongestionPriority, kIndex % kPriorities}})...};
}

template <std::size_t... kIndex>
consteval auto vport_queries(std::index_sequence<kIndex...> /*ports*/) {
  return std::array{CommandBuilder::build(kVport, {{kVportPort, kIndex}})...};
}

template <std::size_t... kIndex>
consteval auto priority_queries(std::index_sequence<kIndex...> /*ports and priorities*/) {
  return std::array{CommandBuilder::build(kPpcnt, {{kRegisterId, kPpcntRegister},
                                                   {kPpcntPort, kIndex / kPriorities + 1},
                                                   {kPpcntGroup, kPerPriorityGroup},
                                                   {kPpcntPriority, kIndex % kPriorities}})...};
}

constexpr Command kCapabilityQuery = CommandBuilder::build(kCapabilities);
constexpr Command kLagQuery = CommandBuilder::build(kLag);
constexpr std::array kStatisticsQuery{CommandBuilder::build(kStatistics)};
constexpr auto kParameterQueries = parameter_queries(std::make_index_sequence<2>());
constexpr auto kStatusQueries = status_queries(std::make_index_sequence<2 * kPriorities>());
constexpr auto kVportQueries = vport_queries(std::make_index_sequence<kMostPorts + 1>());
constexpr auto kPriorityQueries = priority_queries(std::make_index_sequence<kMostPorts * kPriorities>());

consteval bool all_have(std::span<const Command> commands, Field field, std::uint64_t value) {
  return std::ranges::all_of(commands, [&](const Command& command) { return get(command.input(), field) == value; });
}

static_assert(all_have(kStatisticsQuery, kStatistics.clear, 0));
static_assert(all_have(kVportQueries, kVport.clear, 0));
static_assert(all_have(kPriorityQueries, kPpcnt.clear, 0));
static_assert(all_have(kPriorityQueries, kModifier, kReadRegister));

unsigned index_of(Point point) { return static_cast<unsigned>(point) - 1; }

}  // namespace

const Command& query_capabilities() { return kCapabilityQuery; }
const Command& query_lag() { return kLagQuery; }
const Command& query_congestion_statistics() { return kStatisticsQuery.front(); }
const Command& query_congestion_parameters(Point point) { return kParameterQueries.at(index_of(point)); }
const Command& query_vport_counters(unsigned port) { return kVportQueries.at(port); }

const Command& query_congestion_status(Point point, unsigned priority) {
  return kStatusQueries.at(index_of(point) * kPriorities + priority);
}

const Command& query_priority_counters(unsigned port, unsigned priority) {
  return kPriorityQueries.at((port - 1) * kPriorities + priority);
}

}  // namespace rdmascope::pmd::devx
