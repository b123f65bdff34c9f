#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/model/roles.h"
#include "engine/model/settings.h"

/// What is known of a port beside its rates: settings, gauges, the bit error rate, and totals since boot.
namespace rdmascope::rate {

enum class Gauge : std::uint8_t { pcie_stall_read, pcie_stall_write, module_temperature, chip_temperature };
inline constexpr auto kGaugeRoles =
    std::to_array<std::string_view>({"pcie_stall_read", "pcie_stall_write", "module_temperature", "chip_temperature"});

/// The stall, in percent of a second, from which mlx5's firmware counts an event.
inline constexpr double kBadStall = 30;

/// In percent or in degrees Celsius.
struct GaugeTally {
  std::uint64_t samples = 0;
  std::uint64_t bad_stalls = 0;  ///< Samples of kBadStall or more.
  double peak = 0;
};

struct ReadingTally {
  std::array<GaugeTally, kGaugeRoles.size()> gauges{};
  double corrected_bits = 0;
  double received_bits = 0;
  bool bits_from_line_rate = false;  ///< The NIC does not count the bits that it receives.

  [[nodiscard]] const GaugeTally& operator[](Gauge gauge) const { return gauges[static_cast<std::size_t>(gauge)]; }
  /// Before FEC.
  [[nodiscard]] std::optional<double> bit_error_rate() const {
    return received_bits > 0 ? std::optional(corrected_bits / received_bits) : std::nullopt;
  }
  void add(const ReadingTally& other);
};

struct SettingChange {
  Nanos time_ns = 0;  ///< Of the first frame after it.
  std::string key;
  std::string before;
  std::string after;
};

class Readings {
 public:
  struct Total {
    double amount = 0;
    bool saturated = false;
  };

  [[nodiscard]] const ReadingTally& whole() const { return whole_; }
  /// Of the last 30 to 60 s.
  [[nodiscard]] ReadingTally recent() const;
  /// What a role's counters held at their last reading, be it from long before the first frame.
  [[nodiscard]] std::optional<Total> total(std::string_view role) const;
  /// The first few.
  [[nodiscard]] const std::vector<SettingChange>& changes() const { return changes_; }
  /// Whether the link is known to have been up at some time since its counters began, or known not to.
  [[nodiscard]] std::optional<bool> ever_up() const;

 private:
  friend class StreamReadings;

  ReadingTally whole_;
  std::array<ReadingTally, 2> recent_;  ///< The window before this one, and this one.
  Nanos window_start_ns_ = 0;
  std::map<std::string, std::map<std::string, Total>, std::less<>> totals_;  ///< By role, then by bond member.
  std::vector<SettingChange> changes_;
  bool had_carrier_ = false;
};

/// Takes readings from the frames of one stream.
class StreamReadings {
 public:
  StreamReadings() = default;
  explicit StreamReadings(const Schema& stream);

  [[nodiscard]] static bool has_gauge(const Schema& stream);

  /// Call it once for each block, and then add_to() for each port that the stream counts for.
  void read(const FrameBlock& block);
  void add_to(Readings& readings, Settings& settings) const;
  /// The next frame is a new baseline.
  void restart() noexcept { last_bits_.reset(); }

 private:
  struct Bits {
    Nanos time_ns = 0;
    double corrected = 0;
    double received = 0;
  };

  void read_bits(const FrameBlock& block, std::size_t frame);

  std::string label_;
  Settings settings_;
  bool had_carrier_ = false;
  double line_bps_ = 0;
  std::vector<std::pair<Gauge, RoleSum>> gauges_;
  std::vector<std::pair<RoleSum, std::optional<Readings::Total>>> totals_;
  std::optional<RoleSum> corrected_;
  std::optional<RoleSum> received_;
  std::optional<Bits> last_bits_;

  // Of the last block.
  std::uint64_t blocks_ = 0;
  Nanos time_ns_ = 0;
  ReadingTally tally_;
};

}  // namespace rdmascope::rate
