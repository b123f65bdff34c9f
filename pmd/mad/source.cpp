#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "engine/model/catalog.h"
#include "pmd/mad/carrier.h"
#include "pmd/mad/fabric.h"
#include "pmd/mad/local_devices.h"
#include "pmd/mad/mad.h"
#include "pmd/mad/pma_driver.h"
#include "pmd/mad/request.h"
#include "pmd/sysfs/files.h"

namespace rdmascope::pmd::mad {
namespace {

constexpr Nanos kLocalPeriod = 10 * kMillisecond;
// Another node answers for all its ports from one processor, which also serves the subnet manager.
constexpr Nanos kRemotePeriod = 100 * kMillisecond;
constexpr Nanos kRemotePeriodForEachPort = 10 * kMillisecond;

Offer make_offer(const Fabric& fabric, Target target, Capabilities capabilities) {
  return {.port = target.port,
          .lid = target.lid,
          .counters = pma_counters(capabilities),
          .default_period_ns = kLocalPeriod,
          .metadata = {{"cap_mask", fmt::format("0x{:02X}", capabilities.mask)},
                       {"cap_mask2", fmt::format("0x{:07X}", capabilities.mask2)}},
          .open = [session = fabric.session(), target, capabilities](std::span<const Counter> chosen) {
            return open_pma_driver(session, target, capabilities, chosen);
          }};
}

/// A local port's agent may be its driver, whose counters can differ from the standard's.
void describe_as_local(const Device& device, Offer& offer) {
  for (Counter& counter : offer.counters) {
    const std::uint8_t bits = counter.bits;
    counter = catalog::describe_pma(device, LinkLayer::infiniband, counter.name);
    counter.bits = bits;
  }
}

const Port* local_port_at(const Device& device, std::uint16_t lid) {
  const auto port = std::ranges::find_if(
      device.ports, [&](const Port& each) { return each.lid && in_lid_range(lid, *each.lid, each.lmc.value_or(0)); });
  return port == device.ports.end() ? nullptr : &*port;
}

class MadSource final : public Source {
 public:
  explicit MadSource(const Options& options)
      : targets_(parse_targets(options.lids)),
        selection_(options.selection),
        named_(options.names_source("mad")),
        root_(options.sysfs_root) {}

  [[nodiscard]] std::string_view name() const override { return "mad"; }

  Survey survey(const Device& device) override {
    Survey survey{.resources = attachments_of(device)};
    const bool infiniband = std::ranges::count(device.ports, LinkLayer::infiniband, &Port::link_layer) != 0;
    if (!infiniband) {
      if (device.rdma && named_)
        survey.refusals.push_back({.reason = "MADs need an InfiniBand link, and it has none", .routine = true});
    } else if (!named_ && targets_.empty() && sysfs_has_pma(device)) {
      // Unasked, they would show as traffic on an idle port, and as P_Key violations on one of limited membership.
      survey.refusals.push_back({.reason = "sysfs has its counters, so no MAD is sent; add mad to --source for "
                                           "the agent's own, whose error counters and port_xmit_wait may be wider",
                                 .routine = true});
    } else if (root_ != "/sys") {
      survey.refusals.push_back(
          {.reason = "libibumad reads /sys, so it cannot be used with --sysfs-root", .routine = true});
    } else if (targets_.empty()) {
      for (const Port& port : device.ports) {
        if (port.link_layer == LinkLayer::infiniband) survey_local(device, port, survey);
      }
    } else {
      survey_targets(device, survey);
    }
    return survey;
  }

 private:
  struct Attachment {
    std::optional<std::uint16_t> lid;
    std::optional<Fabric> fabric;
  };
  /// By port. A device's surveys come one at a time, so only the map of these needs the lock.
  using Attachments = std::map<std::uint32_t, Attachment>;

  /// They last as long as the device's surveys, since an open umad node holds its module.
  std::shared_ptr<Attachments> attachments_of(const Device& device) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(attachments_, [](const auto& entry) { return entry.second.expired(); });
    std::weak_ptr<Attachments>& known = attachments_[{device.name, device.instance}];
    std::shared_ptr<Attachments> attachments = known.lock();
    if (!attachments) known = attachments = std::make_shared<Attachments>();
    return attachments;
  }

  [[nodiscard]] bool sysfs_has_pma(const Device& device) const {
    const std::string path = fmt::format("{}/{}/ports/{}/counters", sysfs::devices_directory(root_), device.name,
                                         device.ports.front().number);
    return ::access(path.c_str(), F_OK) == 0;
  }

  Fabric& fabric_behind(const Device& device, const Port& port) {
    Attachment& attachment = (*attachments_of(device))[port.number];
    if (!attachment.fabric || attachment.fabric->session()->dead()) {
      attachment.fabric.emplace(std::make_shared<Session>(device.name, port.number));
    } else if (attachment.lid != port.lid) {
      attachment.fabric = Fabric(attachment.fabric->session());  // The subnet has been numbered anew.
    }
    attachment.lid = port.lid;
    return *attachment.fabric;
  }

  void survey_local(const Device& device, const Port& port, Survey& survey) {
    const auto refuse = [&](std::string reason, bool transient) {
      survey.refusals.push_back(
          {.port = port.number, .reason = std::move(reason), .transient = transient && named_, .routine = true});
    };
    if (!is_active_infiniband(port))
      return refuse("the port is not active; check its cable and the subnet manager", true);
    if (!named_ && ::access(("/sys/class/infiniband/" + device.name + "/device/physfn").c_str(), F_OK) == 0) {
      return refuse("a virtual function's LID may be answered for the whole physical port; --source mad asks anyway",
                    false);
    }
    try {
      Fabric& fabric = fabric_behind(device, port);
      const Target target{*port.lid, static_cast<std::uint8_t>(port.number)};
      fabric.learn_capabilities({target});
      const Node& node = fabric.node(target.lid);
      if (node.failure.error != 0) return refuse(explain_failure(target.lid, node.failure), true);
      describe_as_local(device, survey.offers.emplace_back(make_offer(fabric, target, node.capabilities)));
    } catch (const Error& error) {
      refuse(error.what(), false);
    }
  }

  void survey_targets(const Device& device, Survey& survey) {
    const auto port = std::ranges::find_if(device.ports, is_active_infiniband);
    if (port == device.ports.end()) {
      survey.refusals.push_back(
          {.reason = "it has no active InfiniBand port to send MADs from", .transient = true, .routine = true});
      return;
    }
    if (!carries(device)) return;
    Fabric& fabric = fabric_behind(device, *port);
    fabric.learn_capabilities(targets_);
    fabric.identify(targets_);

    std::set<Target> offered;
    std::set<std::uint16_t> refused;
    for (const Target& typed : targets_) {
      const Node& node = fabric.node(typed.lid);
      const Port* local = local_port_at(device, typed.lid);
      const Target target{local != nullptr ? *local->lid : node.base_lid.value_or(typed.lid), typed.port};
      const unsigned first_port = node.is_switch ? 0 : 1;
      if (node.failure.error != 0) {
        if (refused.insert(typed.lid).second)
          survey.refusals.push_back({.reason = explain_failure(typed.lid, node.failure), .transient = true});
      } else if (node.last_port && (typed.port < first_port || typed.port > *node.last_port)) {
        if (refused.insert(typed.lid).second) {
          survey.refusals.push_back({.reason = fmt::format("LID {} has no port {}; its ports are {} to {}", typed.lid,
                                                           typed.port, first_port, *node.last_port)});
        }
      } else if (offered.insert(target).second) {
        Offer& offer = survey.offers.emplace_back(make_offer(fabric, target, node.capabilities));
        if (local == nullptr || local->number != target.port) {
          make_remote(offer, node, target, typed.lid);
        } else {
          describe_as_local(device, offer);
        }
      }
    }
  }

  void make_remote(Offer& offer, const Node& node, Target target, std::uint16_t typed_lid) const {
    Port& port = offer.remote.emplace(node.ports.contains(target.port) ? node.ports.at(target.port) : Port{});
    port.number = target.port;
    port.link_layer = LinkLayer::infiniband;
    port.lid = target.lid;
    port.lmc = node.lmc;
    offer.metadata.insert(node.metadata.begin(), node.metadata.end());
    offer.burden = Burden::thread;  // The local firmware only passes the requests on.
    const auto ports =
        std::distance(targets_.lower_bound({typed_lid, 0}), targets_.upper_bound({typed_lid, UINT8_MAX}));
    offer.default_period_ns = std::max(kRemotePeriod, ports * kRemotePeriodForEachPort);
  }

  /// A LID means something on one fabric only, so the device that is chosen first stays chosen.
  bool carries(const Device& device) {
    const std::lock_guard lock(carrier_mutex_);
    if (!carrier_) {
      const std::string directory = sysfs::devices_directory(root_);
      const std::optional<std::string> elected = elect_carrier(directory, selection_);
      // With no election the first to come is taken, but a management function only if --device led to it.
      if (!elected && selection_.devices.empty() && is_management_function(directory, device.name)) return false;
      carrier_ = Presence{elected.value_or(device.name)};
    }
    const bool renamed = carrier_->instance != 0 && carrier_->instance == device.instance;
    if (carrier_->name != device.name && !renamed) return false;
    carrier_ = device;
    return true;
  }

  const std::set<Target> targets_;
  const Selection selection_;
  const bool named_;
  const std::string root_;
  std::mutex mutex_;
  std::map<std::pair<std::string, std::uint64_t>, std::weak_ptr<Attachments>> attachments_;
  std::mutex carrier_mutex_;
  std::optional<Presence> carrier_;
};

}  // namespace

std::shared_ptr<Source> make_source(const Options& options) { return std::make_shared<MadSource>(options); }

}  // namespace rdmascope::pmd::mad
