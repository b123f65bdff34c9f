#include "pmd/sim/sim.h"

#include <mutex>

#include "pmd/sim/queues.h"
#include "pmd/sim/register_file.h"

namespace rdmascope::pmd::sim {
namespace {

using rdmascope::sim::find_scenario;
using rdmascope::sim::Nic;
using rdmascope::sim::Scenario;
using rdmascope::sim::Settings;

/// After the second disturbance, so that what moves only in those wraps in the third. Much sooner, the engine would
/// know too little of a counter's usual rate to tell its wrap from a reset.
constexpr Nanos kWrapTime = 400 * kMillisecond;

Settings demo_settings(const Options& options) {
  // Time for each of the mixed scenario's disturbances, and no whole number of seconds, so that a view by the second
  // does not repeat itself.
  Settings settings{.duration_ns = 1470 * kMillisecond, .spacing_ns = 200 * kMillisecond};
  if (!options.scenario.empty()) settings.scenario = options.scenario;
  return settings;
}

/// What every simulated NIC shares, and nothing writes.
struct World {
  explicit World(const Settings& settings) : tape(settings) {}

  Tape tape;
  Nanos start = monotonic_now();
};

/// Has registers of its own, so that it shares nothing with a fellow on another thread.
class SimDriver final : public Driver {
 public:
  SimDriver(std::shared_ptr<const World> world, const RegisterLayout& layout, std::size_t nic,
            std::span<const Counter> chosen)
      : world_(std::move(world)),
        head_(world_->tape, nic),
        registers_(layout, head_.at(kWrapTime)),
        reader_(registers_.open_reader(chosen)) {}

  ReadResult read(std::span<std::uint64_t> raw, std::span<std::uint8_t> errors) noexcept override {
    registers_.store(head_.at(monotonic_now() - world_->start));
    return reader_->read(raw, errors);
  }

 private:
  std::shared_ptr<const World> world_;
  Tape::Head head_;
  RegisterFile registers_;
  std::unique_ptr<Driver> reader_;
};

class SimSource final : public Source, public std::enable_shared_from_this<SimSource> {
 public:
  explicit SimSource(Settings settings)
      : settings_(std::move(settings)), layout_(find_scenario(settings_.scenario).nic) {}

  [[nodiscard]] std::string_view name() const override { return "sim"; }

  [[nodiscard]] Survey survey(const Device& device) override {
    if (!device.simulated) return {};
    // An engine that stops does not wait for this to return.
    const auto open = [this, alive = shared_from_this(), nic = device.instance - 1](std::span<const Counter> chosen) {
      // Simulated time begins when the first driver is opened.
      std::call_once(started_, [this] { world_ = std::make_shared<World>(settings_); });
      return std::make_unique<SimDriver>(world_, layout_, nic, chosen);
    };
    const auto open_queues = [this, alive = shared_from_this(), nic = device.instance - 1] {
      std::call_once(started_, [this] { world_ = std::make_shared<World>(settings_); });
      return make_queues([world = world_, head = Tape::Head(world_->tape, nic)]() mutable {
        return head.at(monotonic_now() - world->start);
      });
    };
    return {.offers = {{.port = 1,
                        .counters = layout_.counters(),
                        .burden = Burden::registers,
                        .default_period_ns = 20 * kMicrosecond,
                        .open = open}},
            .open_queues = open_queues,
            .queues_burden = Burden::thread};
  }

 private:
  Settings settings_;
  RegisterLayout layout_;
  std::once_flag started_;
  std::shared_ptr<const World> world_;
};

/// Each of the scenario's observed hosts appears as a NIC of this one.
class SimDiscovery final : public Discovery {
 public:
  explicit SimDiscovery(const Settings& settings)
      : scenario_(find_scenario(settings.scenario)), rate_bps_(settings.rate_bps) {}

  [[nodiscard]] std::vector<Presence> scan() override {
    std::vector<Presence> nics;
    for (std::size_t nic = 0; nic < scenario_.observed.size(); ++nic) {
      nics.push_back({.name = "sim" + std::to_string(nic), .instance = nic + 1});
    }
    return nics;
  }

  [[nodiscard]] Device describe(const Presence& presence) override {
    Device device{presence};
    device.simulated = true;
    device.driver = scenario_.nic == Nic::roce ? "irdma" : "mlx5";
    device.node_type = NodeType::ca;
    device.metadata = {{"hca_type", "simulated"}};
    device.ports = {{.link_layer = link_layer_of(scenario_.nic),
                     .rate_bps = rate_bps_,
                     .metadata = {{"state", "4: ACTIVE"}, {"phys_state", "5: LinkUp"}}}};
    return device;
  }

 private:
  const Scenario& scenario_;
  std::uint64_t rate_bps_;
};

}  // namespace

std::shared_ptr<Discovery> make_discovery(const Options& options) {
  return std::make_shared<SimDiscovery>(demo_settings(options));
}

std::shared_ptr<Source> make_source(const Options& options) {
  return std::make_shared<SimSource>(demo_settings(options));
}

}  // namespace rdmascope::pmd::sim
