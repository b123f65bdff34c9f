#include <fmt/core.h>
#include <unistd.h>

#include <map>
#include <mutex>

#include "engine/base/text.h"
#include "pmd/bar/bar.h"
#include "pmd/bar/block_index.h"
#include "pmd/bar/pci_function.h"
#include "pmd/bar/register_map.h"
#include "pmd/sysfs/files.h"

namespace rdmascope::pmd::bar {
namespace {

std::string why_no_table(const PciFunction& function, PciId id) {
  if (function.has("physfn")) return "a virtual function has no statistics in its BAR";
  std::vector<std::string> names;
  for (const Family& family : families()) {
    if (family.vendor_id == id.vendor) names.emplace_back(family.name);
  }
  return fmt::format("no counters are known in the BAR of PCI device {:04x}:{:04x}{}", id.vendor, id.device,
                     names.empty() ? "" : "; there are tables for " + join(names));
}

/// Soft-RoCE and soft-iWARP only borrow the port: the NIC's own RDMA engine counts none of their traffic.
bool runs_on_the_nic(const Device& device, const Port& port) {
  return device.driver != "rxe" && device.driver != "siw" && device.pci_address == port.pci_address;
}

class BarSource final : public Source {
 public:
  explicit BarSource(Options options) : options_(std::move(options)) {}

  [[nodiscard]] std::string_view name() const override { return "bar"; }

  [[nodiscard]] Survey survey(const Device& device) override {
    Survey survey;
    for (const Port& port : device.ports) {
      if (port.is_unused()) continue;
      try {
        survey_port(device, port, survey);
      } catch (const MappingRefused& refusal) {
        survey.refusals.push_back({.port = port.number, .reason = refusal.what()});
      } catch (const Error& error) {
        survey.refusals.push_back({.port = port.number, .reason = error.what(), .transient = true});
      }
    }
    return survey;
  }

 private:
  struct Mapped {
    std::shared_ptr<const Mapping> bar;
    std::shared_ptr<ResetMemory> resets;
  };

  struct Known {
    std::weak_ptr<const Mapping> bar;
    std::shared_ptr<ResetMemory> resets = std::make_shared<ResetMemory>();
  };

  [[nodiscard]] bool asked_for() const {
    return options_.allow_bar || options_.names_source("bar") || options_.allow_unverified ||
           options_.allow_clear_on_read;
  }

  [[nodiscard]] std::string class_folder(const Device& device) const {
    return fmt::format("{}/class/{}/{}", options_.sysfs_root, device.rdma ? "infiniband" : "net", device.name);
  }

  [[nodiscard]] PciFunction function_of(const Device& device, const Port& port) const {
    PciFunction on_the_bus(options_.sysfs_root + "/bus/pci/devices/" + port.pci_address);
    if (!port.pci_address.empty() && on_the_bus.has("vendor")) return on_the_bus;
    return PciFunction(class_folder(device) + "/device");
  }

  /// Throws an Error for what may pass by itself.
  void survey_port(const Device& device, const Port& port, Survey& survey) {
    const auto refuse = [&](std::string reason, bool routine = false) {
      survey.refusals.push_back({.port = port.number, .reason = std::move(reason), .routine = routine});
    };
    const PciFunction function = function_of(device, port);
    const std::optional<PciId> id = function.id();
    if (!id) return refuse("sysfs shows no PCI function for the port", true);
    const Family* family = find_family(*id);
    if (family == nullptr) return refuse(why_no_table(function, *id), true);

    const std::string driver = function.driver();
    if (driver.starts_with("vfio")) {
      return refuse(driver +
                    " owns the device, and its user may switch the BAR off under a load; run rdmascope in "
                    "the guest instead");
    }
    if (family->access == Access::draining && !options_.allow_clear_on_read) {
      if (!driver.empty()) {
        return refuse(fmt::format("its counters clear when read, which would take counts from {} and `ethtool -S`; "
                                  "pass --allow-clear-on-read, or unbind the driver",
                                  driver),
                      device.rdma);
      }
      survey.outdated = [] { return true; };  // So that polling stops if a driver binds.
    }
    // Nothing tells user space that a reset is about to begin, so no check before a load can make it safe.
    if (!asked_for() && sysfs::served_by_kernel(function.path("resource0"))) {
      return refuse(
          "a function-level reset switches the BAR off, and on some hosts a load is then a fatal error; "
          "pass --allow-bar to read it all the same",
          device.rdma);
    }
    if (const std::string obstacle = function.obstacle(); !obstacle.empty()) throw Error(obstacle);

    offer_port(device, port, *family, map(function.path("resource0"), *family), survey);
  }

  void offer_port(const Device& device, const Port& port, const Family& family, const Mapped& mapped,
                  Survey& survey) const {
    const Mapping& bar = *mapped.bar;
    Metadata metadata{{"bar_family", std::string(family.name)}};
    RegisterMap registers;
    std::vector<Refusal> refusals;
    require_well(bar, family);
    for (const Block& block : family.blocks) {
      if (block.rdma && !runs_on_the_nic(device, port)) continue;
      const bool forbidden = block.unverified && !options_.allow_unverified;
      try {
        if (forbidden) throw Error("no upstream driver reads their registers; pass --allow-unverified to try them");
        const std::uint32_t index = find_index(bar, block, options_.allow_unverified);
        for (const Register& row : block.registers) {
          Counter& counter = registers.add(family, block, row, index);
          if (block.rdma && device.rdma) follow_kernel_rename(device, port, counter);
        }
        if (block.index != Index::none)
          metadata[block.rdma ? "bar_rdma_index" : "bar_mac_port"] = std::to_string(index);
      } catch (const Error& error) {
        refusals.push_back({.port = port.number,
                            .reason = fmt::format("no {} counters: {}", block.title, error.what()),
                            .routine = forbidden});
      }
    }
    require_well(bar, family);  // Indices that were read in a reset mean nothing.

    survey.refusals.insert(survey.refusals.end(), refusals.begin(), refusals.end());
    if (registers.counters().empty()) return;
    const auto open = [mapped, &family, registers,
                       share = options_.allow_clear_on_read](std::span<const Counter> chosen) {
      if (family.access == Access::draining && !mapped.bar->claim() && !share) {
        throw Error(
            "its counters clear when read, and another rdmascope is reading them; attach to that one with "
            "--ring, or pass --allow-clear-on-read to split the counts with it");
      }
      return open_reader(mapped.bar, family, registers.locate(chosen), mapped.resets);
    };
    survey.offers.push_back({.port = port.number,
                             .counters = registers.counters(),
                             .burden = Burden::registers,
                             .default_period_ns = family.default_period_ns,
                             .cheaper_in_part = true,
                             .metadata = std::move(metadata),
                             .open = open});
  }

  static void require_well(const Mapping& bar, const Family& family) {
    const Health health = health_of(bar, family.status, bar.read32(family.status.offset));
    if (health != Health::well) throw Error(std::string(describe(health)));
  }

  /// Later kernels drop "iw" and "tcp" from irdma's names, and a counter has one name whatever its source.
  void follow_kernel_rename(const Device& device, const Port& port, Counter& counter) const {
    for (const std::string_view prefix : {"iw", "tcp"}) {
      if (!counter.name.starts_with(prefix)) continue;
      const std::string renamed = counter.name.substr(prefix.size());
      const std::string file = fmt::format("{}/ports/{}/hw_counters/{}", class_folder(device), port.number, renamed);
      if (::access(file.c_str(), F_OK) == 0) counter.name = renamed;
    }
  }

  /// One mapping a function, so that its streams and later surveys share one claim on it.
  [[nodiscard]] Mapped map(const std::string& path, const Family& family) {
    const std::scoped_lock lock(mutex_);
    Known& known = known_[path];
    std::shared_ptr<const Mapping> bar = known.bar.lock();
    if (!bar || bar->revoked() || !bar->is_of(path)) known.bar = bar = std::make_shared<Mapping>(path, family.extent());
    return {bar, known.resets};
  }

  const Options options_;
  std::mutex mutex_;
  std::map<std::string, Known> known_;
};

}  // namespace

std::shared_ptr<Source> make_source(const Options& options) { return std::make_shared<BarSource>(options); }

}  // namespace rdmascope::pmd::bar
