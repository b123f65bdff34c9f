#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>

#include "engine/model/device.h"
#include "pmd/mad/session.h"

namespace rdmascope::pmd::mad {

/// What the node at one LID has said about itself.
struct Node {
  Verdict failure;  ///< If it has an error, nothing else is known.
  Capabilities capabilities;
  // The rest comes from subnet management queries, which a fabric may forbid.
  bool identified = false;
  std::optional<std::uint16_t> base_lid;
  std::optional<std::uint8_t> lmc;
  std::optional<std::uint8_t> last_port;
  bool is_switch = false;
  bool extended_speeds = false;   ///< FDR to NDR.
  bool extended_speeds2 = false;  ///< XDR.
  Metadata metadata;
  std::map<std::uint8_t, Port> ports;
};

/// The nodes behind one local port. Each is asked until it has answered once, all of them at the same time.
class Fabric {
 public:
  explicit Fabric(std::shared_ptr<Session> session) : session_(std::move(session)) {}

  void learn_capabilities(const std::set<Target>& targets);
  /// Who the nodes that have answered are, and the state and rate of the targets.
  void identify(const std::set<Target>& targets);

  [[nodiscard]] const Node& node(std::uint16_t lid) const { return nodes_.at(lid); }
  [[nodiscard]] const std::shared_ptr<Session>& session() const { return session_; }

 private:
  std::shared_ptr<Session> session_;
  std::map<std::uint16_t, Node> nodes_;
};

/// As sysfs prints them: "4: ACTIVE" and "5: LinkUp".
[[nodiscard]] Metadata port_states(unsigned state, unsigned physical_state);

}  // namespace rdmascope::pmd::mad
