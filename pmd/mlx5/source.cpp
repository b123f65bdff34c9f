#include <fmt/core.h>

#include <algorithm>

#include "pmd/mlx5/devx.h"
#include "pmd/mlx5/function.h"
#include "pmd/mlx5/fwctl.h"
#include "pmd/mlx5/mlx5.h"

namespace rdmascope::pmd::mlx5 {
namespace {

using Cause = Unreachable::Cause;

/// Why a device has no firmware of ours to ask. One whose family is unknown, as when a container hides its counters,
/// is worth a try.
std::optional<Survey> refuse_stranger(const Device& device, std::string_view what) {
  const auto refuse = [](std::string reason) {
    return Survey{.refusals = {{.reason = std::move(reason), .routine = true}}};
  };
  if (!device.rdma || (device.driver != "mlx5" && !device.driver.empty())) {
    return refuse(fmt::format("only mlx5 RDMA devices have {}", what));
  }
  if (device.name.starts_with("smi")) return refuse("it only carries a plane's management traffic, and has no verbs");
  return std::nullopt;
}

class DevxSource final : public Source {
 public:
  explicit DevxSource(const Options& options)
      : root_(options.sysfs_root),
        one_frame_(!options.selection.counters.empty() || options.names_source("devx")),
        may_use_fwctl_(options.sources.empty() || options.names_source("fwctl")) {}

  [[nodiscard]] std::string_view name() const override { return "devx"; }

  [[nodiscard]] Survey survey(const Device& device) override {
    if (auto refused = refuse_stranger(device, "DEVX")) return *refused;
    try {
      const std::string key = device.instance != 0 ? std::to_string(device.instance) : device.name;
      auto own = channels_.get(key, [&] { return open_devx(root_, device); });
      return Function(device, std::move(own), fwctl_of(device), one_frame_).survey({});
    } catch (const Unreachable& failure) {
      const bool copied_tree = root_ != "/sys" && failure.cause == Cause::absent;
      // The verbs node comes a moment after its device, and udev sets its mode later still.
      return {.refusals = {{.reason = failure.what(),
                            .transient = failure.cause != Cause::unsupported && !device.driver.empty(),
                            .routine = device.driver.empty() || copied_tree}}};
    }
  }

 private:
  [[nodiscard]] std::shared_ptr<Channel> fwctl_of(const Device& device) const try {
    return may_use_fwctl_ ? open_fwctl(root_, device.pci_address) : nullptr;
  } catch (const Unreachable&) {
    return nullptr;  // The fwctl source says why.
  }

  const std::string root_;
  const bool one_frame_;
  const bool may_use_fwctl_;
  ChannelCache channels_;
};

class FwctlSource final : public Source {
 public:
  explicit FwctlSource(const Options& options) : root_(options.sysfs_root) {}

  [[nodiscard]] std::string_view name() const override { return "fwctl"; }

  [[nodiscard]] Survey survey(const Device& device) override {
    if (auto refused = refuse_stranger(device, "fwctl")) return *refused;
    const std::string node = find_fwctl_node(root_, device.pci_address);
    try {
      return Function(device, open_fwctl(root_, device.pci_address), nullptr, false)
          .survey([&](const BondMember& member) { return open_fwctl(root_, member.pci_address); });
    } catch (const Unreachable& failure) {
      const auto pauses = [](const Port& port) { return port.link_layer != LinkLayer::infiniband; };
      const std::string cost = device.virtual_function || std::ranges::none_of(device.ports, pauses)
                                   ? ""
                                   : ". Without it, pause comes from ethtool about once a second, "
                                     "too slowly to tie to a burst";
      return {
          .refusals = {{.reason = failure.what() + cost,
                        .transient = failure.cause == Cause::absent || failure.cause == Cause::fault,
                        .routine = failure.cause != Cause::fault}},
          // Someone may load the module.
          .outdated = [root = root_, pci = device.pci_address, node] { return find_fwctl_node(root, pci) != node; }};
    }
  }

 private:
  const std::string root_;
};

}  // namespace

std::shared_ptr<Source> make_devx_source(const Options& options) { return std::make_shared<DevxSource>(options); }
std::shared_ptr<Source> make_fwctl_source(const Options& options) { return std::make_shared<FwctlSource>(options); }

}  // namespace rdmascope::pmd::mlx5
