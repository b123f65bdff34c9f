#include <algorithm>

#include "engine/model/catalog.h"
#include "pmd/netlink/counter_driver.h"
#include "pmd/netlink/netlink.h"
#include "pmd/netlink/optional_counters.h"
#include "pmd/netlink/qp_sets.h"
#include "pmd/netlink/queue_reader.h"
#include "pmd/sysfs/family.h"
#include "pmd/sysfs/files.h"
#include "pmd/sysfs/identity.h"
#include "pmd/sysfs/unfilled.h"

namespace rdmascope::pmd::netlink {
namespace {

// A port's own read queries each of its sets as well, and there may be hundreds.
constexpr Nanos kQpSetPeriod = 100 * kMillisecond;

// There may be hundreds too, and at 1 ms they would take the firmware's time from the congestion counters.
constexpr Nanos kRepresentorPeriod = kSecond;

Nanos default_period(const Device& device, const Target& target) {
  if (target.set) return kQpSetPeriod;
  const auto of_a_vport = [](const std::string& name) { return name.starts_with("vport_"); };
  if (device.driver == "mlx5" && std::ranges::all_of(target.names, of_a_vport)) return kRepresentorPeriod;
  return catalog::safe_period(device.driver, kMillisecond);
}

Offer offer_of(const Device& device, Target target) {
  std::vector<std::string> distinct = target.names;
  std::erase_if(distinct, [&](const std::string& name) { return std::ranges::count(target.names, name) > 1; });
  return {.port = target.port.port,
          .counters = catalog::describe_hw_counters(device.driver, distinct),
          .burden = sysfs::is_software(device.driver) ? Burden::thread : Burden::firmware,
          .default_period_ns = default_period(device, target),
          .open = [target](std::span<const Counter> chosen) {
            return std::make_unique<CounterDriver>(Socket(), target, chosen);
          }};
}

class NetlinkSource final : public Source {
 public:
  explicit NetlinkSource(const Options& options)
      : root_(options.sysfs_root), wants_qp_sets_(options.qp_sets), lease_(options.enable_optional) {
    lease_.check_patterns();
  }

  [[nodiscard]] std::string_view name() const override { return "netlink"; }

  Survey survey(const Device& device) override {
    if (!device.rdma) return {};
    if (!kernel_has_rdma()) return stranger("this kernel has no RDMA devices");
    Socket socket;
    const std::vector<DeviceInfo> devices = list_devices(socket);
    const auto found = std::ranges::find(devices, device.name, &DeviceInfo::name);
    if (found == devices.end()) return stranger("this kernel shows no such device in this network namespace");
    if (const auto reason = sysfs::mistaken_identity(root_, device, found->guid)) return stranger(*reason);

    Survey survey{.queues_burden = sysfs::is_software(device.driver) ? Burden::thread : Burden::firmware};
    survey.open_queues = [index = found->index, driver = device.driver] {
      return std::make_shared<KernelQueues>(index, driver, [] { return Socket(); });
    };
    if (wants_qp_sets_) survey.outdated = [] { return true; };  // Sets are bound and freed unannounced.
    for (const Port& port : device.ports) {
      if (port.is_unused() || sysfs::has_blank_counters(device, port)) continue;
      const PortId id{found->index, port.number};
      try {
        lease_.acquire(socket, id);
      } catch (const Error& error) {
        survey.refusals.push_back({.port = port.number, .reason = error.what()});
      }
      if (survey_port(survey, socket, device, id) && wants_qp_sets_) survey_qp_sets(survey, device, id);
    }
    return survey;
  }

  [[nodiscard]] bool has_changes() const override { return lease_.has_patterns(); }
  void restore() override { lease_.release(); }

 private:
  /// That is expected of a copy of /sys. A real device reaches netlink a moment after its directory appears.
  [[nodiscard]] Survey stranger(std::string reason) const {
    const bool copy = !sysfs::served_by_kernel(root_);
    return {.refusals = {{.reason = std::move(reason), .transient = !copy, .routine = copy}}};
  }

  bool survey_port(Survey& survey, Socket& socket, const Device& device, PortId id) const {
    Target target{.port = id};
    const Reply reply = socket.ask(target.request());
    target.names = parse_counter_names(reply.only()).value_or(std::vector<std::string>());
    auto readings = parse_counter_values(reply.only());
    if (reply.error == EINVAL) {
      // The port has no counters, or its driver is failing. If the latter, its stream stays and shows that.
      for (const CounterStatus& counter : counter_status(socket, id)) {
        if (counter.enabled) target.names.push_back(counter.name);
      }
    }
    if (!target.names.empty()) {
      survey.offers.push_back(offer_of(device, std::move(target)));
      const auto read = [&](const std::string& name) { return readings[name]; };
      sysfs::drop_unfilled(device, id.port, read, survey.offers.back().counters, survey);
      return true;
    }
    const bool none = reply.error == 0 || reply.error == EINVAL;
    const bool lasting = none || reply.error == EMSGSIZE;
    survey.refusals.push_back(
        {.port = id.port,
         .reason = none ? "the kernel has no hw_counters for this port" : explain_failure(reply.error, false),
         .transient = !lasting,
         .routine = lasting});
    return false;
  }

  void survey_qp_sets(Survey& survey, const Device& device, PortId id) {
    const auto [sets, error] = qp_sets_.list(id);
    if (error != 0) survey.refusals.push_back({.port = id.port, .reason = "a QP set: " + explain_failure(error, true)});
    for (const BoundSet& set : sets) {
      Offer& offer = survey.offers.emplace_back(offer_of(device, {id, set.names, set.id, set.qps}));
      offer.scope = Scope::qp_set;
      offer.label = set.label;
      offer.metadata = set.owners;
    }
  }

  const std::string root_;
  const bool wants_qp_sets_;
  OptionalLease lease_;
  QpSetWatch qp_sets_;
};

}  // namespace

std::shared_ptr<Source> make_source(const Options& options) { return std::make_shared<NetlinkSource>(options); }

}  // namespace rdmascope::pmd::netlink
