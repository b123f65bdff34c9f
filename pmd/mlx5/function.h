#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "engine/model/source.h"
#include "pmd/mlx5/registers.h"

namespace rdmascope::pmd::mlx5 {

/// Finds out what one mlx5 function's firmware grants, and sorts that into offers.
class Function {
 public:
  /// `own` is the source's channel. `helper`, if any, is fwctl's: it sends what is refused on `own`, and reads the
  /// registers. With `one_frame` the user has chosen what to read, so no priority's pause is kept apart.
  Function(const Device& device, std::shared_ptr<Channel> own, std::shared_ptr<Channel> helper, bool one_frame);

  /// `open_member` gives the fwctl channel of a bond member's function, and throws Unreachable.
  using MemberOpener = std::function<std::shared_ptr<Channel>(const BondMember&)>;
  [[nodiscard]] Survey survey(const MemberOpener& open_member) &&;

 private:
  [[nodiscard]] bool speaks_for(const Port& port, bool two_ports) const;
  void survey_port(const Port& port, bool two_ports, bool bonded);
  void survey_member(const Port& port, const BondMember& member, const MemberOpener& open_member);
  /// Adds what belongs in the fast frame to `fast`, and offers the rest. False if the firmware grants no register.
  bool survey_registers(const PortRegisters& registers, const Port& port, const Offer& subject, CounterSet& fast);
  /// Adds `rows` from the first channel that has the capability and on which the command works. If none, says why.
  bool add_command(CounterSet& set, Field capability, const Command& command, std::span<const Row> rows,
                   Refusal refusal);
  void offer(Offer subject, const CounterSet& set, const std::string& topic, Nanos period);

  const Device& device_;
  std::vector<std::shared_ptr<Channel>> channels_;
  bool one_frame_;
  Survey survey_;
  std::vector<std::function<bool()>> changes_;  ///< Each says whether a setting that the offers rest on has changed.
};

}  // namespace rdmascope::pmd::mlx5
