// A frame of every port of an eight-NIC host, read, extended and published, against bare preads of the same files.
#include "pmd/sysfs/sysfs.h"

#include <fcntl.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <map>

#include "bench/rounds.h"
#include "engine/base/fd.h"
#include "engine/model/catalog.h"
#include "engine/ring/writer.h"
#include "engine/simd/extender.h"

namespace rdmascope {
namespace {

namespace fs = std::filesystem;

constexpr int kDevices = 8;
constexpr int kFramesARound = 20;

/// Plain files with the names and magnitudes of a busy ConnectX: long traffic counts, and few errors.
class Tree {
 public:
  Tree() {
    fs::create_directory(root);
    for (int device = 0; device < kDevices; ++device) {
      const fs::path port = root / "class/infiniband" / ("mlx5_" + std::to_string(device)) / "ports/1";
      fill(port / "counters", "ib_pma", 21);
      fill(port / "hw_counters", "mlx5", 25);
    }
  }
  ~Tree() { fs::remove_all(root); }

  const fs::path root = fs::temp_directory_path() / ("rdmascope-bench-sysfs-" + std::to_string(::getpid()));
  std::vector<Fd> files;
  std::size_t bytes = 0;
  std::map<std::string, std::uint64_t> values;

 private:
  void fill(const fs::path& directory, std::string_view family, std::size_t count) {
    fs::create_directories(directory);
    for (const catalog::Row& row : catalog::find_family(family)->rows.first(count)) {
      const Counter counter = catalog::describe(family, row.name);
      const bool busy = (family == "ib_pma" && counter.bits >= 32) || counter.name.ends_with("requests");
      const std::uint64_t value = values[counter.name] = busy ? 230'539'874'932'483 & counter.mask() : 3;
      std::ofstream(directory / counter.name) << value << '\n';
      bytes += fs::file_size(directory / counter.name);
      files.emplace_back(::open((directory / counter.name).c_str(), O_RDONLY | O_CLOEXEC));
    }
  }
};

class PolledPort {
 public:
  PolledPort(const ring::Directory& rings, const Schema& schema, const Offer& offer)
      : counters_(schema.counters),
        driver_(offer.open(counters_)),
        extender_(counters_, 0),
        writer_(rings, schema, {}) {}

  void frame() {
    const Nanos start = monotonic_now();
    const ReadResult result = driver_->read(extender_.raw(), extender_.errors());
    const Nanos end = monotonic_now();
    const Flags flags =
        result.outcome == Outcome::complete ? extender_.extend(start, end) : extender_.extend_partial(start, end);
    writer_.publish(
        {start, start, end - start, 0, flags, extender_.totals().data(), extender_.flags().data(), nullptr});
  }

  [[nodiscard]] bool shows(const std::map<std::string, std::uint64_t>& values) const {
    for (std::size_t i = 0; i < counters_.size(); ++i) {
      if (extender_.totals()[i] != values.at(counters_[i].name) || extender_.flags()[i] != 0) return false;
    }
    return counters_.size() == values.size();
  }

 private:
  std::vector<Counter> counters_;
  std::unique_ptr<Driver> driver_;
  simd::Extender extender_;
  ring::Writer writer_;
};

void sysfs_frame(benchmark::State& state) {
  const Tree tree;
  const pmd::Options options{.sysfs_root = tree.root};
  const ring::Directory rings(tree.root / "rings");
  const auto discovery = pmd::sysfs::make_discovery(options);
  const auto source = pmd::sysfs::make_source(options);
  std::vector<std::unique_ptr<PolledPort>> ports;
  for (const Presence& presence : discovery->scan()) {
    const Offer offer = source->survey(discovery->describe(presence)).offers.at(0);
    Schema schema{.name = presence.name + "/1/sysfs", .period_ns = offer.default_period_ns, .counters = offer.counters};
    simd::order_for_speed(schema.counters);
    ports.push_back(std::make_unique<PolledPort>(rings, schema, offer));
  }

  const auto ours = [&] {
    const double time = bench::time_each(kFramesARound, [&] {
      for (const auto& port : ports) port->frame();
    });
    for (const auto& port : ports) {
      if (!port->shows(tree.values)) state.SkipWithError("a frame does not hold the files' values");
    }
    return time / kDevices;
  };
  const auto bare = [&] {
    std::array<char, 32> text{};
    std::size_t bytes = 0;
    const double time = bench::time_each(kFramesARound, [&] {
      for (const Fd& file : tree.files) bytes += ::pread(file.get(), text.data(), text.size(), 0);
    });
    if (bytes != tree.bytes * kFramesARound) state.SkipWithError("pread did not return the whole files");
    return time / kDevices;
  };
  bench::compare(state, ours, {{"sysfs_vs_pread", bare}});
}
BENCHMARK(sysfs_frame)->Iterations(bench::rounds(300));

}  // namespace
}  // namespace rdmascope
