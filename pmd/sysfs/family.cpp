#include "pmd/sysfs/family.h"

#include <span>

#include "engine/base/text.h"
#include "engine/model/catalog.h"
#include "pmd/sysfs/files.h"

namespace rdmascope::pmd::sysfs {
namespace {

struct Clue {
  const char* glob;
  std::string_view family;
};

// The driver of the parent device, which is as a rule the Ethernet or core driver.
constexpr Clue kParentDrivers[] = {
    {"mlx5_*", "mlx5"},  {"mlx4_*", "mlx4"},    {"i40e", "irdma"},
    {"ice", "irdma"},    {"idpf", "irdma"},     {"iavf", "irdma"},
    {"irdma*", "irdma"}, {"bnxt_*", "bnxt_re"}, {"efa", "efa"},
    {"erdma", "erdma"},  {"hns*", "hns"},       {"ionic*", "ionic"},
    {"hfi1", "hfi1"},    {"ib_qib", "qib"},     {"ib_mthca", "mthca"},
    {"cxgb4", "cxgb4"},  {"qede", "qedr"},      {"be2net", "ocrdma"},
    {"enic", "usnic"},   {"mana*", "mana"},     {"vmw_pvrdma", "vmw_pvrdma"},
};

// NVIDIA's hca_type is "MT" and the PCI device ID in decimal.
constexpr Clue kHcaTypes[] = {
    {"MT4099", "mlx4"},     {"MT410[0-4]", "mlx4"},    {"MT26[0-9][0-9][0-9]", "mlx4"},
    {"MT411[3-9]", "mlx5"}, {"MT41[23][0-9]", "mlx5"}, {"MT416[89][0-9]", "mlx5"},
    {"I40IW", "irdma"},     {"InfiniPath*", "qib"},
};

constexpr Clue kNodeDescriptions[] = {{"rxe", "rxe"}, {"Software iWARP*", "siw"}};

std::string_view look_up(std::span<const Clue> clues, const std::string& text) {
  for (const Clue& clue : clues) {
    if (glob_matches(clue.glob, text)) return clue.family;
  }
  return {};
}

std::string_view software_family(const std::string& path, const Device& device) {
  if (!read_attribute(path + "/parent").empty()) return device.node_type == NodeType::rnic ? "siw" : "rxe";
  return look_up(kNodeDescriptions, read_attribute(path + "/node_desc"));
}

std::string_view identified_family(const Device& device) {
  if (device.node_type == NodeType::unspecified) return "efa";
  const auto type = device.metadata.find("hca_type");
  return type == device.metadata.end() ? std::string_view() : look_up(kHcaTypes, type->second);
}

std::vector<std::string> counter_names(const std::string& path, const Device& device) {
  std::vector<std::string> names;
  if (!device.ports.empty()) {
    names = list_directory(path + "/ports/" + std::to_string(device.ports.front().number) + "/hw_counters");
  }
  if (names.empty()) names = list_directory(path + "/hw_counters");
  std::erase(names, "lifespan");
  return names;
}

}  // namespace

std::string find_family(const std::string& path, const Device& device) {
  // Older kernels hang a software device under its NIC, whose driver says nothing about it.
  std::string_view family = software_family(path, device);
  if (family.empty()) family = look_up(kParentDrivers, link_name(path + "/device/driver"));
  if (family.empty()) family = identified_family(device);
  if (!family.empty()) return std::string(family);

  const std::vector<std::string_view> candidates = catalog::candidates(counter_names(path, device));
  for (const std::string_view candidate : candidates) {
    if (candidates.size() == 1 || device.name.starts_with(candidate)) return std::string(candidate);
  }
  return {};
}

}  // namespace rdmascope::pmd::sysfs
