#include "tests/support/bar_tree.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "engine/base/fd.h"
#include "pmd/bar/bar.h"
#include "pmd/bar/i40e_registers.h"

namespace rdmascope::test {
namespace {

namespace fs = std::filesystem;

Fd create(const fs::path& path) {
  fs::create_directories(path.parent_path());
  Fd file(::open(path.c_str(), O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0644));
  if (!file) throw Error("cannot create " + path.string());
  return file;
}

}  // namespace

BarTree::BarTree(std::uint16_t device_id) : root_(fs::temp_directory_path() / "rdmascope-bar-XXXXXX") {
  if (::mkdtemp(root_.data()) == nullptr) throw Error("cannot create " + root_);
  write("vendor", "0x8086\n");
  write("device", fmt::format("{:#06x}\n", device_id));
  write("infiniband/irdma0/node_type", "4: RNIC\n");
  write("infiniband/irdma0/ports/1/link_layer", "Ethernet\n");
  write("infiniband/irdma0/ports/1/rate", "10 Gb/sec (1X QDR)\n");
  fs::create_directory_symlink(fmt::format("../../../{}", kAddress), path("infiniband/irdma0/device"));
  fs::create_directories(root_ + "/class/infiniband");
  fs::create_directory_symlink(path("infiniband/irdma0"), root_ + "/class/infiniband/irdma0");

  const Fd file = create(path("resource0"));
  if (::ftruncate(file.get(), kBarSize) != 0) throw Error("cannot size " + path("resource0"));
  void* const start = ::mmap(nullptr, kBarSize, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  if (start == MAP_FAILED) throw Error("cannot map " + path("resource0"));
  bar_ = static_cast<std::byte*>(start);
  set32(0x9C000, 0x3D00 | kRdmaIndex);  // PF_FUNC_RID
  set32(0x1C0480, kMacPort);            // PFGEN_PORTNUM
}

BarTree::~BarTree() {
  ::munmap(bar_, kBarSize);
  std::error_code ignored;
  fs::remove_all(root_, ignored);
}

std::string BarTree::path(const std::string& name) const {
  return fmt::format("{}/bus/pci/devices/{}/{}", root_, kAddress, name);
}

void BarTree::write(const std::string& name, const std::string& content) const {
  if (::write(create(path(name)).get(), content.data(), content.size()) < 0) throw Error("cannot write " + path(name));
}

pmd::Options BarTree::options() const { return {.sysfs_root = root_, .sources = {"bar"}}; }

Device BarTree::device() {
  Device device{{.name = "irdma0", .instance = 1, .aliases = {kAddress}}};
  device.driver = "irdma";
  device.node_type = NodeType::rnic;
  device.pci_address = kAddress;
  device.ports = {{.link_layer = LinkLayer::ethernet, .rate_bps = 10'000'000'000, .pci_address = kAddress}};
  return device;
}

Offer BarTree::rdma_offer() const {
  Offer offer = pmd::bar::make_source(options())->survey(device()).offers.at(0);
  std::vector<Counter> rdma;
  for (const Register& row : rdma_registers())
    rdma.push_back(*std::ranges::find(offer.counters, row.name, &Counter::name));
  offer.counters = std::move(rdma);
  return offer;
}

void BarTree::set32(std::size_t offset, std::uint32_t value) const {
  __atomic_store_n(reinterpret_cast<std::uint32_t*>(bar_ + offset), value, __ATOMIC_RELEASE);
}

void BarTree::set64(std::size_t offset, std::uint64_t value) const {
  __atomic_store_n(reinterpret_cast<std::uint64_t*>(bar_ + offset), value, __ATOMIC_RELEASE);
}

std::vector<BarTree::Register> BarTree::rdma_registers() {
  std::vector<Register> registers;
  for (const auto& row : pmd::bar::kX722Rdma) {
    registers.push_back({std::string(row.name()), row.offset + kRdmaIndex * row.stride, row.bits});
  }
  std::ranges::stable_sort(registers, {}, &Register::bits);
  return registers;
}

}  // namespace rdmascope::test
