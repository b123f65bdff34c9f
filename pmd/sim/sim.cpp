#include "pmd/sim/sim.h"

#include <mutex>

#include "pmd/sim/register_file.h"

namespace rdmascope::pmd::sim {
namespace {

/// In the middle of the third burst, when every register that moves is moving.
constexpr Nanos kWrapTime = 212 * kMillisecond;

/// Has registers of its own, so that it shares nothing with a fellow on another thread.
class SimDriver final : public Driver {
 public:
  SimDriver(unsigned nic, Nanos start, std::span<const Counter> chosen)
      : nic_(nic), start_(start), registers_(totals_at(nic, kWrapTime)), reader_(registers_.open_reader(chosen)) {}

  ReadResult read(std::span<std::uint64_t> raw, std::span<std::uint8_t> errors) noexcept override {
    registers_.store(totals_at(nic_, monotonic_now() - start_));
    return reader_->read(raw, errors);
  }

 private:
  unsigned nic_;
  Nanos start_;
  RegisterFile registers_;
  std::unique_ptr<Driver> reader_;
};

class SimSource final : public Source {
 public:
  [[nodiscard]] std::string_view name() const override { return "sim"; }

  [[nodiscard]] Survey survey(const Device& device) override {
    if (!device.simulated) return {};
    const auto open = [this, nic = static_cast<unsigned>(device.instance - 1)](std::span<const Counter> chosen) {
      std::call_once(started_, [this] { start_ = monotonic_now(); });
      return std::make_unique<SimDriver>(nic, start_, chosen);
    };
    return {.offers = {{.port = 1,
                        .counters = RegisterFile::counters(),
                        .burden = Burden::registers,
                        .default_period_ns = 20 * kMicrosecond,
                        .open = open}}};
  }

 private:
  std::once_flag started_;
  Nanos start_ = 0;  ///< Simulated time begins when the first driver is opened.
};

class SimDiscovery final : public Discovery {
 public:
  [[nodiscard]] std::vector<Presence> scan() override {
    std::vector<Presence> nics;
    for (unsigned nic = 0; nic < kNics; ++nic)
      nics.push_back({.name = "sim" + std::to_string(nic), .instance = nic + 1});
    return nics;
  }

  [[nodiscard]] Device describe(const Presence& presence) override {
    Device device{presence};
    device.simulated = true;
    device.driver = "irdma";
    device.node_type = NodeType::ca;
    device.metadata = {{"hca_type", "simulated E830"}};
    device.ports = {{.link_layer = LinkLayer::ethernet,
                     .rate_bps = kLineRateBps,
                     .metadata = {{"state", "4: ACTIVE"}, {"phys_state", "5: LinkUp"}}}};
    return device;
  }
};

}  // namespace

std::shared_ptr<Discovery> make_discovery(const Options& /*options*/) { return std::make_shared<SimDiscovery>(); }
std::shared_ptr<Source> make_source(const Options& /*options*/) { return std::make_shared<SimSource>(); }

}  // namespace rdmascope::pmd::sim
