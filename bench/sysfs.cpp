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
#include "engine/plan/streams.h"
#include "engine/poll/stream.h"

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

bool shows(const poll::Stream& stream, const std::map<std::string, std::uint64_t>& values) {
  poll::Stream::Memories totals;
  stream.save(totals);
  return std::ranges::equal(totals, values, [](const auto& total, const auto& value) {
    return total.first == value.first && total.second.total == value.second;
  });
}

void sysfs_frame(benchmark::State& state) {
  const Tree tree;
  const pmd::Options options{.sysfs_root = tree.root};
  const ring::Directory rings(tree.root / "rings");
  const auto discovery = pmd::sysfs::make_discovery(options);
  const auto source = pmd::sysfs::make_source(options);
  std::vector<std::unique_ptr<poll::Stream>> ports;
  for (const Presence& presence : discovery->scan()) {
    const Device device = discovery->describe(presence);
    const plan::StreamPlan plan =
        plan::plan_streams(device, {{"sysfs", source->survey(device)}}, {.tiers = false}).at(0);
    ports.push_back(std::make_unique<poll::Stream>(plan.schema, plan.open(plan.schema.counters)));
    ports.back()->start(rings, {});
  }
  const poll::Clock clock;
  const poll::LocalClock local(clock);

  const auto ours = [&] {
    const double time = bench::time_each(kFramesARound, [&] {
      for (const auto& port : ports) port->step(local, local.now());
    });
    for (const auto& port : ports) {
      if (!shows(*port, tree.values)) state.SkipWithError("a frame does not hold the files' values");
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
