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
#include "pmd/sysfs/sysfs.h"

namespace rdmascope::pmd::sysfs {
namespace {

constexpr Nanos kUsualLifespan = 10 * kMillisecond;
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

  void add_pma_group(const std::string& group) {
    for (const std::string& name : list_directory(directory + "/" + group, Entries::files)) {
      add(group, catalog::describe("ib_pma", name), group == "counters" ? PmaWidths::field_of(name) : std::nullopt);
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

  /// Reads the selected PMA files once, so that a counter that is stuck is flagged from the first frame.
  void settle_widths(const std::string& family, const Selection& selection) {
    // Only PortCountersExtended has the unicast counters, and mlx5 always has that.
    if (family == "mlx5" || files.contains("unicast_rcv_packets") || files.contains("unicast_xmit_packets")) {
      widths->know_traffic_is_wide();
    }
    for (const Counter& counter : counters) {
      const CounterFile& file = files.at(counter.name);
      if (!file.pma_field || !selection.wants(counter)) continue;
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
    whole.add_hw_counters(device.driver);
    const bool has_own_counters = !whole.counters.empty();
    if (device.ports.empty() && !has_own_counters)
      survey.refusals.push_back(hidden(std::nullopt, path + " shows no port"));

    for (const Port& port : device.ports) {
      Listing listing{.directory = fmt::format("{}/ports/{}", path, port.number), .widths = widths_of(device, port)};
      // mlx5 has device-wide counters in switchdev mode only. It then answers each port's PMA query for the first.
      const bool representor = device.driver == "mlx5" && has_own_counters && port.number > 1;
      if (!representor) {
        listing.add_pma_group("counters");
        listing.add_pma_group("counters_ext");
      }
      listing.add_hw_counters(device.driver);
      listing.settle_widths(device.driver, selection_);
      if (!listing.counters.empty()) {
        offer(survey, device, port.number, std::move(listing));
      } else if (device.driver == "siw") {
        survey.refusals.push_back({.port = port.number, .reason = "the siw driver keeps no counters", .routine = true});
      } else if (has_own_counters) {
        survey.refusals.push_back(
            {.port = port.number, .reason = "its driver counts for the whole device only", .routine = true});
      } else {
        survey.refusals.push_back(hidden(port.number, listing.directory + " has no counter files"));
      }
    }
    if (has_own_counters) offer(survey, device, std::nullopt, std::move(whole));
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
    Offer& offer =
        survey.offers.emplace_back(Offer{.port = port,
                                         .counters = std::move(listing.counters),
                                         .burden = firmware ? Burden::firmware : Burden::thread,
                                         .default_period_ns = std::clamp(listing.cache_ns, kUsualLifespan, kSecond),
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
