#include "pmd/devx/devx.h"

#include <unistd.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <utility>

#include "pmd/devx/function.h"

namespace rdmascope::pmd::devx {
namespace {

class DevxSource final : public Source {
 public:
  explicit DevxSource(const Options& options)
      : sysfs_root_(options.sysfs_root),
        left_to_choose_(options.selection.counters.empty() && !options.names_source("devx")) {}

  [[nodiscard]] std::string_view name() const override { return "devx"; }

  [[nodiscard]] Survey survey(const Device& device) override {
    // A device whose family is unknown, as when a container hides its counters, is worth a try.
    if (!device.rdma || (device.driver != "mlx5" && !device.driver.empty())) {
      return {.refusals = {{.reason = "only mlx5 RDMA devices have DEVX", .routine = true}}};
    }
    const std::shared_ptr<Slot> slot = slot_of(device);
    const std::scoped_lock lock(slot->mutex);
    try {
      if (!slot->function || slot->function->disconnected()) slot->function.emplace(sysfs_root_, device);
    } catch (const Unreachable& failure) {
      return {.refusals = {refusal_for(device, failure)}};
    }
    const std::string device_wide = sysfs_root_ + "/class/infiniband/" + device.name + "/hw_counters/np_cnp_sent";
    return slot->function->survey(device, {.congestion_is_device_wide = ::access(device_wide.c_str(), F_OK) == 0,
                                           .pause_apart = left_to_choose_});
  }

 private:
  /// Has its own lock, so that firmware which hangs holds up no other device.
  struct Slot {
    std::uint64_t instance = 0;
    std::mutex mutex;
    std::optional<Function> function;
  };

  [[nodiscard]] Refusal refusal_for(const Device& device, const Unreachable& failure) const {
    using Cause = Unreachable::Cause;
    const bool copied_tree = sysfs_root_ != "/sys" && failure.cause == Cause::absent;
    // The verbs node comes a moment after its device, and udev sets its mode later still.
    return {.reason = failure.what(),
            .transient = failure.cause != Cause::unsupported && !device.driver.empty(),
            .routine = device.driver.empty() || copied_tree};
  }

  /// A renamed device keeps its slot. A new device takes the place of the last one with its name.
  [[nodiscard]] std::shared_ptr<Slot> slot_of(const Device& device) {
    std::shared_ptr<Slot> replaced;  // Closing its context may block, so that happens after the unlock.
    const std::scoped_lock lock(mutex_);
    const auto known = std::ranges::find_if(slots_, [&](const auto& entry) {
      return entry.second->instance == device.instance && (device.instance != 0 || entry.first == device.name);
    });
    std::shared_ptr<Slot> slot;
    if (known != slots_.end()) {
      slot = slots_.extract(known).mapped();
    } else {
      slot = std::make_shared<Slot>();
      slot->instance = device.instance;
    }
    replaced = std::exchange(slots_[device.name], slot);
    return slot;
  }

  const std::string sysfs_root_;
  const bool left_to_choose_;  ///< Whoever names counters or this source gets them in one frame.
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Slot>> slots_;
};

}  // namespace

std::shared_ptr<Source> make_source(const Options& options) { return std::make_shared<DevxSource>(options); }

}  // namespace rdmascope::pmd::devx
