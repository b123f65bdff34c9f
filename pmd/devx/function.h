#pragma once

#include <map>
#include <memory>
#include <optional>

#include "engine/model/source.h"
#include "pmd/devx/counter_set.h"
#include "pmd/devx/firmware.h"

namespace rdmascope::pmd::devx {

/// One mlx5 function: its context, and what its firmware has been found to grant. It is kept between surveys, so that
/// each question is put once.
class Function {
 public:
  /// Throws Unreachable.
  Function(const std::string& sysfs_root, const Device& device)
      : firmware_(std::make_shared<Firmware>(sysfs_root, device)) {}

  [[nodiscard]] bool disconnected() const noexcept { return firmware_->disconnected(); }

  /// How counters are divided among offers.
  struct Layout {
    bool congestion_is_device_wide = false;  ///< The kernel shows it on no port, as in switchdev mode.
    bool pause_apart = false;                ///< Its eight commands are kept out of the congestion counters' frames.
  };

  /// Throws an Error if the firmware does not answer.
  [[nodiscard]] Survey survey(const Device& device, Layout layout);

 private:
  /// Asks once, unless the answer may change by itself. Throws an Error if there is none.
  const Reply& probe(const Command& command);
  /// Whether the capability bit is set and the command then works. If not, `survey` is told why.
  bool grants(Field capability, const Command& command, Refusal refusal, Survey& survey);
  bool is_bonded(const Device& device);
  /// The port whose traffic a command without a port number speaks of.
  std::uint32_t native_port();
  Metadata dcqcn_settings();
  void survey_port(const Port& port, bool two_ports, Layout layout, Survey& survey);
  bool add_congestion(CounterSet& set, std::optional<std::uint32_t> port, Survey& survey);
  [[nodiscard]] Offer offer_of(const CounterSet& set, std::optional<std::uint32_t> port, Metadata metadata) const;

  std::shared_ptr<Firmware> firmware_;
  std::map<const Command*, Reply> replies_;
};

}  // namespace rdmascope::pmd::devx
