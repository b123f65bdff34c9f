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

  /// With `congestion_is_device_wide` the kernel shows those counters on the device and on no port, as in switchdev
  /// mode. Throws an Error if the firmware does not answer.
  [[nodiscard]] Survey survey(const Device& device, bool congestion_is_device_wide);

 private:
  /// Asks once, unless the answer may change by itself. Throws an Error if there is none.
  const Reply& probe(const Command& command);
  /// Whether the capability bit is set and the command then works. If not, `survey` is told why.
  bool grants(Field capability, const Command& command, Refusal refusal, Survey& survey);
  bool is_bonded(const Device& device);
  /// The port whose traffic a command without a port number speaks of.
  std::uint32_t native_port();
  Metadata dcqcn_settings();
  void survey_port(const Port& port, bool two_ports, bool with_congestion, Survey& survey);
  bool add_congestion(CounterSet& set, std::optional<std::uint32_t> port, Survey& survey);
  void add_offer(const CounterSet& set, std::optional<std::uint32_t> port, Metadata metadata, Survey& survey) const;

  std::shared_ptr<Firmware> firmware_;
  std::map<const Command*, Reply> replies_;
};

}  // namespace rdmascope::pmd::devx
