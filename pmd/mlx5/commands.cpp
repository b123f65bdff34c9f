#include "pmd/mlx5/commands.h"

#include <algorithm>
#include <initializer_list>
#include <utility>

namespace rdmascope::pmd::mlx5 {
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

constexpr Field kCongestionPriority{88, 4};
constexpr Field kCongestionProtocol{92, 4};
constexpr Field kVportPort{76, 4};
constexpr Field kRegisterId{80, 16};
constexpr Field kRegisterPort{136, 8};
constexpr Field kRegisterGroup{154, 6};
constexpr Field kRegisterClear{160, 1};  // In PPCNT and MPCNT. No register is sent with anything at that place.
constexpr Field kRegisterPriority{187, 5};

constexpr std::array<std::uint16_t, 2> kRegisterOpcodes{0xB0C, 0x805};  // By Route.

struct RegisterKind {
  std::string_view name;
  std::uint16_t id;
  std::uint16_t size;  ///< Of the whole mailbox, each way.
  bool per_port = false;
  std::uint8_t group = 0;
};

/// By Register.
constexpr std::array<RegisterKind, 9> kRegisters{{
    {"PPCNT (per priority)", 0x5008, 272, true, 0x10},
    {"PPCNT (IEEE 802.3)", 0x5008, 272, true, 0x00},
    {"PPCNT (physical layer)", 0x5008, 272, true, 0x12},
    {"PPCNT (physical layer statistics)", 0x5008, 272, true, 0x16},
    {"MPCNT", 0x9051, 272},
    {"PFCC", 0x5007, 48, true},
    {"PPLM", 0x5023, 96, true},
    {"PCAM", 0x507F, 96},
    {"MCAM", 0x907F, 88},
}};
// A port has a read for each priority, and then one for each other register.
constexpr std::size_t kReadsOfAPort = kPriorities + kRegisters.size() - 1;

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

consteval Command register_read(std::size_t index) {
  const std::size_t place = index % kReadsOfAPort;
  const std::size_t port = index / kReadsOfAPort % kMostPorts + 1;
  const std::uint16_t opcode = kRegisterOpcodes.at(index / kReadsOfAPort / kMostPorts);
  const RegisterKind& kind = kRegisters.at(place < kPriorities ? 0 : place - kPriorities + 1);
  return CommandBuilder::build({kind.name, opcode, kReadRegister, kind.size, kind.size},
                               {{kRegisterId, kind.id},
                                {kRegisterPort, kind.per_port ? port : 0},
                                {kRegisterGroup, kind.group},
                                {kRegisterPriority, place < kPriorities ? place : 0}});
}

template <std::size_t... kIndex>
consteval auto register_reads(std::index_sequence<kIndex...> /*routes, ports and registers*/) {
  return std::array{register_read(kIndex)...};
}

constexpr Command kCapabilityQuery = CommandBuilder::build(kCapabilities);
constexpr Command kLagQuery = CommandBuilder::build(kLag);
constexpr std::array kStatisticsQuery{CommandBuilder::build(kStatistics)};
constexpr auto kParameterQueries = parameter_queries(std::make_index_sequence<2>());
constexpr auto kStatusQueries = status_queries(std::make_index_sequence<2 * kPriorities>());
constexpr auto kVportQueries = vport_queries(std::make_index_sequence<kMostPorts + 1>());
constexpr auto kRegisterReads =
    register_reads(std::make_index_sequence<kRegisterOpcodes.size() * kMostPorts * kReadsOfAPort>());

consteval bool all_have(std::span<const Command> commands, Field field, std::uint64_t value) {
  return std::ranges::all_of(commands, [&](const Command& command) { return get(command.input(), field) == value; });
}

static_assert(all_have(kStatisticsQuery, kStatistics.clear, 0));
static_assert(all_have(kVportQueries, kVport.clear, 0));
static_assert(all_have(kRegisterReads, kRegisterClear, 0));
static_assert(all_have(kRegisterReads, kModifier, kReadRegister));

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

const Command& read_register(Route route, Register which, unsigned port, unsigned priority) {
  const auto kind = static_cast<std::size_t>(which);
  const std::size_t first = (static_cast<std::size_t>(route) * kMostPorts + port - 1) * kReadsOfAPort;
  return kRegisterReads.at(first + (kind == 0 ? priority : kPriorities + kind - 1));
}

}  // namespace rdmascope::pmd::mlx5
