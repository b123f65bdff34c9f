#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "engine/model/catalog.h"
#include "engine/model/schema_codec.h"
#include "pmd/sysfs/family.h"
#include "pmd/sysfs/file_driver.h"
#include "pmd/sysfs/files.h"
#include "pmd/sysfs/sensors.h"
#include "pmd/sysfs/sysfs.h"
#include "pmd/sysfs/unfilled.h"

namespace rdmascope::pmd::sysfs {
namespace {

constexpr Nanos kUsualLifespan = 10 * kMillisecond;
// Nothing caches the PMA files, so the firmware budget alone sets their period.
constexpr Nanos kUncachedPeriod = kMillisecond;
constexpr std::uint64_t kLongestLifespanMs = 10'000;

/// How old a value in the hw_counters group at `path` may be, given its `lifespan` in milliseconds.
Nanos cache_time(const std::string& path, std::optional<std::uint64_t> lifespan) {
  const Nanos time =
      lifespan ? static_cast<Nanos>(std::min(*lifespan, kLongestLifespanMs)) * kMillisecond : kUsualLifespan;
  // The kernel's copy stays valid through the last tick of its lifespan.
  timespec tick{};
  if (served_by_kernel(path)) ::clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
  return time + tick.tv_nsec;
}

/// In every network namespace but the first, an RDMA device is a stand-in, and reading one of its device-wide
/// hw_counters oopses kernels from 5.14 to 6.12.22 (CVE-2025-22089). A stand-in's ports never have counters.
bool may_be_stand_in(const std::string& root, const std::string& path, const Device& device) {
  for (const Port& port : device.ports) {
    for (const char* group : {"counters", "hw_counters"}) {
      if (::access(fmt::format("{}/ports/{}/{}", path, port.number, group).c_str(), F_OK) == 0) return false;
    }
  }
  // Chelsio's own ports have none either. Only the first namespace has this setting, and /sys must be that one's.
  if (device.driver != "cxgb4") return true;
  if (!served_by_kernel(path)) return false;
  std::vector<std::string> own_netdevs = list_directory("/proc/sys/net/ipv4/conf");
  std::erase_if(own_netdevs, [](const std::string& name) { return name == "all" || name == "default"; });
  std::vector<std::string> shown = list_directory(root + "/class/net");
  std::erase(shown, "bonding_masters");
  return ::access("/proc/sys/net/core/netdev_max_backlog", F_OK) != 0 || own_netdevs != shown;
}

/// The counter files of a port, or of a device as a whole.
struct Listing {
  std::string directory;
  std::shared_ptr<PmaWidths> widths;
  std::vector<Counter> counters;
  std::map<std::string, CounterFile> files;  ///< By counter name.
  Nanos cache_ns = 0;
  Metadata metadata;

  void add(const std::string& group, Counter counter, std::optional<std::size_t> pma_field = std::nullopt) {
    const std::string path = group + "/" + counter.name;
    if (files.contains(counter.name)) counter.name = path;
    files[counter.name] = {.path = path, .pma_field = pma_field};
    counters.push_back(std::move(counter));
  }

  void add_pma_group(const std::string& group, const Device& device, LinkLayer link_layer) {
    for (const std::string& name : list_directory(directory + "/" + group, Entries::files)) {
      const auto field = group.ends_with("counters") ? PmaWidths::field_of(name) : std::nullopt;
      add(group, catalog::describe_pma(device, link_layer, name), field);
    }
  }

  void add_hw_counters(const std::string& family) {
    std::vector<std::string> names = list_directory(directory + "/hw_counters", Entries::files);
    std::erase(names, "lifespan");
    if (names.empty()) return;
    const auto lifespan = read_number(directory + "/hw_counters/lifespan");
    if (lifespan) metadata["lifespan_ms"] = std::to_string(*lifespan);
    cache_ns = cache_time(directory + "/hw_counters", lifespan);
    for (Counter& counter : catalog::describe_hw_counters(family, names)) {
      counter.refresh_ns += cache_ns;
      add("hw_counters", std::move(counter));
    }
  }

  [[nodiscard]] std::unique_ptr<Driver> open(std::span<const Counter> chosen) const {
    std::vector<CounterFile> wanted;
    for (const Counter& counter : chosen) wanted.emplace_back(files.at(counter.name)).bits = counter.bits;
    return std::make_unique<FileDriver>(directory, std::move(wanted), widths);
  }

  /// Reads the selected PMA files once, so that a counter that is stuck is flagged from the first frame. Each read is a
  /// firmware command, which is spared where the widths are known.
  void settle_widths(const std::string& family, const Selection& selection) {
    // Only PortCountersExtended has the unicast counters, and mlx5 always has that.
    if (family == "mlx5" || files.contains("unicast_rcv_packets") || files.contains("unicast_xmit_packets")) {
      widths->know_traffic_is_wide();
    }
    const bool known = widths.use_count() > 1 || (family == "mlx5" && served_by_kernel(directory));
    for (const Counter& counter : counters) {
      const CounterFile& file = files.at(counter.name);
      if (known || !file.pma_field || !selection.wants(counter)) continue;
      const auto reading = read_number(directory + "/" + file.path);
      if (reading) widths->observe(*file.pma_field, *reading);
    }
    for (Counter& counter : counters) {
      if (const auto field = files.at(counter.name).pma_field) counter.bits = widths->bits(*field);
    }
  }
};

class SysfsSource final : public Source {
 public:
  explicit SysfsSource(const Options& options) : root_(options.sysfs_root), selection_(options.selection) {
    KeptFd::set_budget();
  }

  [[nodiscard]] std::string_view name() const override { return "sysfs"; }

  Survey survey(const Device& device) override {
    Survey survey;
    const std::string path = devices_directory(root_) + "/" + device.name;
    if (!device.rdma) return survey;
    if (::access(path.c_str(), F_OK) != 0) {
      if (!link_name(path).empty()) survey.refusals.push_back(hidden(std::nullopt, path + " is a dangling link"));
      return survey;
    }

    Listing whole{.directory = path};
    if (!may_be_stand_in(root_, path, device)) whole.add_hw_counters(device.driver);
    const bool has_own_counters = !whole.counters.empty();
    if (device.ports.empty() && !has_own_counters)
      survey.refusals.push_back(hidden(std::nullopt, path + " shows no port"));

    for (const Port& port : device.ports) {
      if (port.is_unused()) continue;
      Listing listing{.directory = fmt::format("{}/ports/{}", path, port.number), .widths = widths_of(device, port)};
      // In switchdev mode every port's PMA query is answered for the function itself, whose row is the uplink's.
      if (port.kind != PortKind::representor) {
        listing.add_pma_group("counters", device, port.link_layer);
        listing.add_pma_group("counters_ext", device, port.link_layer);
      }
      if (port.kind == PortKind::uplink && listing.counters.empty())
        listing.add_pma_group("../1/counters", device, port.link_layer);
      if (!has_blank_counters(device, port)) listing.add_hw_counters(device.driver);
      const auto read = [&](const std::string& name) {
        return read_number(listing.directory + "/hw_counters/" + name);
      };
      drop_unfilled(device, port.number, read, listing.counters, survey);
      listing.settle_widths(device.driver, selection_);
      if (!listing.counters.empty()) {
        offer(survey, device, port.number, std::move(listing));
      } else if (device.driver == "siw") {
        survey.refusals.push_back({.port = port.number, .reason = "the siw driver keeps no counters", .routine = true});
      } else if (has_own_counters || port.kind == PortKind::representor) {
        survey.refusals.push_back(
            {.port = port.number, .reason = "its driver counts for the whole device only", .routine = true});
      } else {
        survey.refusals.push_back(hidden(port.number, listing.directory + " has no counter files"));
      }
    }
    if (has_own_counters) offer(survey, device, std::nullopt, std::move(whole));
    survey_sensors(path, device, survey);
    return survey;
  }

 private:
  // Transient, since the kernel makes a device's directory a moment before its ports and counters.
  static Refusal hidden(std::optional<std::uint32_t> port, const std::string& finding) {
    return {.port = port,
            .reason = finding +
                      ": its counters are hidden, or its driver has none. In a container, mount the host's "
                      "/sys (class/infiniband and devices) read-only, and name it with --sysfs-root",
            .transient = true};
  }

  static void offer(Survey& survey, const Device& device, std::optional<std::uint32_t> port, Listing listing) {
    if (listing.counters.size() > kMaxCounters) {
      survey.refusals.push_back({.port = port,
                                 .reason = fmt::format("{} has {} counter files; only the first {} are read",
                                                       listing.directory, listing.counters.size(), kMaxCounters)});
      listing.counters.resize(kMaxCounters);
    }
    const bool firmware = served_by_kernel(listing.directory) && !is_software(device.driver);
    const Nanos period = catalog::safe_period(device.driver, std::clamp(listing.cache_ns, kUsualLifespan, kSecond));
    Offer& offer = survey.offers.emplace_back(
        Offer{.port = port,
              .counters = std::move(listing.counters),
              .burden = firmware ? Burden::firmware : Burden::thread,
              .default_period_ns = period,
              .uncached_period_ns = firmware ? catalog::safe_period(device.driver, kUncachedPeriod) : period,
              .cheaper_in_part = true,
              .metadata = listing.metadata});
    offer.open = [listing = std::move(listing)](std::span<const Counter> chosen) { return listing.open(chosen); };
  }

  /// What a port's drivers have learnt outlives a survey, for as long as one of them does.
  std::shared_ptr<PmaWidths> widths_of(const Device& device, const Port& port) {
    const std::lock_guard lock(mutex_);
    std::erase_if(widths_, [](const auto& entry) { return entry.second.expired(); });
    std::weak_ptr<PmaWidths>& known = widths_[{device.instance, port.number}];
    std::shared_ptr<PmaWidths> widths = known.lock();
    if (!widths) known = widths = std::make_shared<PmaWidths>();
    return widths;
  }

  std::string root_;
  Selection selection_;
  std::mutex mutex_;
  std::map<std::pair<std::uint64_t, std::uint32_t>, std::weak_ptr<PmaWidths>> widths_;
};

}  // namespace

std::shared_ptr<Source> make_source(const Options& options) { return std::make_shared<SysfsSource>(options); }

}  // namespace rdmascope::pmd::sysfs
