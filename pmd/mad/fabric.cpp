#include "pmd/mad/fabric.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <span>
#include <utility>

#include "pmd/mad/request.h"
#include "pmd/sysfs/identity.h"

namespace rdmascope::pmd::mad {
namespace {

constexpr std::uint32_t kSupportsExtendedSpeeds = 1 << 14;
constexpr std::uint32_t kHasCapabilityMask2 = 1 << 15;
constexpr std::uint32_t kSupportsExtendedSpeeds2 = 1 << 11;  // In CapabilityMask2.
constexpr unsigned kPortDown = 1;
constexpr unsigned kSwitchNode = 2;

// Fields of NodeInfo.
constexpr Field kNodeType{16, 8};
constexpr Field kNumPorts{24, 8};
constexpr Field kNodeGuid{96, 64};

// Fields of PortInfo.
constexpr Field kBaseLid{128, 16};
constexpr Field kCapabilityMask{160, 32};
constexpr Field kLinkWidthActive{248, 8};
constexpr Field kPortState{260, 4};
constexpr Field kPortPhysicalState{264, 4};
constexpr Field kLmc{277, 3};
constexpr Field kLinkSpeedActive{280, 4};
constexpr Field kLinkSpeedExtActive2{449, 2};
constexpr Field kCapabilityMask2{480, 16};
constexpr Field kLinkSpeedExtActive{496, 4};

/// Puts all the questions, pipelined, and returns when each has an answer or has failed.
std::deque<Request> ask(Session& session, const std::vector<Question>& questions) {
  std::deque<Request> requests;
  for (const Question& question : questions) requests.emplace_back(session, question);
  while (true) {
    bool done = true;
    for (Request& request : requests) done &= request.advance(monotonic_now()) == Request::Stage::done;
    if (done) return requests;
    session.wait(monotonic_now() + kReplyTimeout);
  }
}

/// The attribute of a subnet management reply.
class Record {
 public:
  explicit Record(const Mad& reply) : reply_(reply) {}

  std::uint32_t operator[](Field field) const { return static_cast<std::uint32_t>(wide(field)); }
  [[nodiscard]] std::uint64_t wide(Field field) const { return extract(reply_, field); }
  [[nodiscard]] std::string text() const {
    const std::span attribute = std::span(reply_).subspan(kAttributeAt, kBytes);
    return {attribute.begin(), std::ranges::find(attribute, 0)};
  }

 private:
  static constexpr std::size_t kBytes = 64;

  const Mad& reply_;
};

/// By the kernel's reckoning, so that a link has one rate whichever end reports it.
std::uint64_t rate_of(const Mad& port_info, const Node& node) {
  using Table = std::map<std::uint32_t, std::uint64_t>;
  static const Table kLanes{{1, 1}, {2, 4}, {4, 8}, {8, 12}, {16, 2}};
  static const Table kMegabits{{1, 2'500}, {2, 5'000}, {4, 10'000}};
  static const Table kExtendedMegabits{{1, 14'000}, {2, 25'000}, {4, 50'000}, {8, 100'000}};
  static const Table kExtended2Megabits{{1, 200'000}};
  const auto look_up = [](const Table& table, std::uint32_t code) { return table.contains(code) ? table.at(code) : 0; };

  Record info(port_info);
  if (info[kPortState] == kPortDown) return 0;
  // Each newer field overrides the older ones, which go on showing a speed.
  std::uint64_t lane = look_up(kMegabits, info[kLinkSpeedActive]);
  if (const std::uint32_t code = info[kLinkSpeedExtActive]; node.extended_speeds && code != 0) {
    lane = look_up(kExtendedMegabits, code);
  }
  if (const std::uint32_t code = info[kLinkSpeedExtActive2]; node.extended_speeds2 && code != 0) {
    lane = look_up(kExtended2Megabits, code);
  }
  return look_up(kLanes, info[kLinkWidthActive]) * lane * 1'000'000;
}

/// From the PortInfo of the port that `lid` leads to.
void note_address(Node& node, std::uint16_t lid, Record info) {
  node.extended_speeds = (info[kCapabilityMask] & kSupportsExtendedSpeeds) != 0;
  node.extended_speeds2 =
      (info[kCapabilityMask] & kHasCapabilityMask2) != 0 && (info[kCapabilityMask2] & kSupportsExtendedSpeeds2) != 0;
  const auto base = static_cast<std::uint16_t>(info[kBaseLid]);
  const auto lmc = static_cast<std::uint8_t>(info[kLmc]);
  // Queries go to the base LID. If its range does not hold the one that answered, it may be another node's.
  if (base == 0 || !in_lid_range(lid, base, lmc)) return;
  node.base_lid = base;
  node.lmc = lmc;
}

void note_type(Node& node, Record info) {
  node.is_switch = info[kNodeType] == kSwitchNode;
  node.last_port = info[kNumPorts];
  node.metadata["node_guid"] = sysfs::format_guid(info.wide(kNodeGuid));
}

}  // namespace

void Fabric::learn_capabilities(const std::set<Target>& targets) {
  std::vector<Question> questions;
  for (const Target& target : targets) {
    const bool known = nodes_.contains(target.lid) && nodes_[target.lid].failure.error == 0;
    if (!known && (questions.empty() || questions.back().target.lid != target.lid))
      questions.push_back({kClassPortInfo, target});
  }
  for (const Request& request : ask(*session_, questions)) {
    Node& node = nodes_[request.question().target.lid];
    node.failure = request.verdict();
    if (node.failure.error == 0) node.capabilities = Capabilities::from(request.reply());
  }
}

void Fabric::identify(const std::set<Target>& targets) {
  if (!session_->allow_subnet_queries()) return;
  // Never repeated: a node that is protected by a management key counts each query as a violation. For the same reason
  // PortInfo goes alone. Its port 0 is a switch's own, and for other nodes the one that was addressed.
  std::vector<Question> questions;
  for (auto& [lid, node] : nodes_) {
    if (node.failure.error == 0 && !std::exchange(node.identified, true)) questions.push_back({kPortInfo, {lid, 0}});
  }
  const std::deque<Request> first = ask(*session_, questions);

  questions.clear();
  for (const Request& request : first) {
    if (request.verdict().error != 0) continue;
    const std::uint16_t lid = request.question().target.lid;
    note_address(nodes_[lid], lid, Record(request.reply()));
    questions.push_back({kNodeInfo, {lid, 0}});
    questions.push_back({kNodeDescription, {lid, 0}});
    for (auto target = targets.lower_bound({lid, 0}); target != targets.end() && target->lid == lid; ++target) {
      questions.push_back({kPortInfo, *target});
    }
  }
  for (const Request& request : ask(*session_, questions)) {
    if (request.verdict().error != 0) continue;
    const auto& [attribute, target] = request.question();
    Node& node = nodes_[target.lid];
    Record record(request.reply());
    if (attribute == kNodeDescription) {
      node.metadata["node_desc"] = record.text();
    } else if (attribute == kNodeInfo) {
      note_type(node, record);
    } else {
      node.ports[target.port] = {.rate_bps = rate_of(request.reply(), node),
                                 .metadata = port_states(record[kPortState], record[kPortPhysicalState])};
    }
  }
}

Metadata port_states(unsigned state, unsigned physical_state) {
  return {{"state", port_state_text(state)}, {"phys_state", physical_state_text(physical_state)}};
}

}  // namespace rdmascope::pmd::mad
