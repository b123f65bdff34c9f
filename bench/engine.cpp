// The whole program: its CPU use at a slow period, its start-up and its memory.
#include <fcntl.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <optional>
#include <thread>

#include "bench/rounds.h"
#include "engine/base/fd.h"
#include "engine/poll/engine.h"
#include "pmd/backends.h"
#include "tests/support/bar_tree.h"
#include "tests/support/child.h"

namespace rdmascope::bench {
namespace {

namespace fs = std::filesystem;

constexpr int kPorts = 8;
constexpr int kFilesAPort = 46;  // As many as an mlx5 port has.
constexpr Nanos kPeriod = 10 * kMillisecond;

/// The part of a CPU that this process takes over the next `length`.
double cpu_use(Nanos length) {
  const Nanos start = monotonic_now();
  const Nanos used = read_clock(CLOCK_PROCESS_CPUTIME_ID);
  sleep_for(length);
  return static_cast<double>(read_clock(CLOCK_PROCESS_CPUTIME_ID) - used) /
         static_cast<double>(monotonic_now() - start);
}

void sleep_and_read(const std::stop_token& stop, const fs::path& folder) {
  std::vector<Fd> files;
  for (const auto& entry : fs::directory_iterator(folder)) files.emplace_back(::open(entry.path().c_str(), O_RDONLY));
  std::array<char, 32> text{};
  for (Nanos next = monotonic_now(); !stop.stop_requested(); next += kPeriod) {
    const timespec deadline = to_timespec(next);
    ::clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, nullptr);
    for (const Fd& file : files) {
      if (::pread(file.get(), text.data(), text.size(), 0) <= 0) std::abort();
    }
  }
}

void cpu(benchmark::State& state) {
  const Nanos window = rounds(600) * kMillisecond + 20 * kMillisecond;
  const test::BarTree scratch;
  std::vector<fs::path> folders;
  for (int port = 0; port < kPorts; ++port) {
    folders.push_back(fs::path(scratch.root()) / "ports/class/infiniband" / ("nic" + std::to_string(port)) /
                      "ports/1/hw_counters");
    fs::create_directories(folders.back());
    for (int i = 0; i < kFilesAPort; ++i)
      std::ofstream(folders.back() / ("counter" + std::to_string(i))) << i * 123456789LL << '\n';
  }
  const auto ours = [&] {
    const poll::Engine engine(pmd::make_backends({.sysfs_root = scratch.root() + "/ports", .sources = {"sysfs"}}),
                              {.period_ns = kPeriod}, ring::Directory::make_private());
    const double used = cpu_use(window);
    const auto streams = engine.streams();
    if (streams.size() != kPorts || streams[0].schema.counters.size() != kFilesAPort)
      state.SkipWithError("it did not read all");
    return used;
  };
  const auto bare = [&] {
    std::vector<std::jthread> threads;
    for (const fs::path& folder : folders) threads.emplace_back(sleep_and_read, folder);
    sleep_for(kPeriod);
    return cpu_use(window);
  };
  compare(state, ours, {{"cpu_10ms_vs_bare", bare}});
}
BENCHMARK(cpu)->Iterations(rounds(11));

/// The built command, with its output in a pipe.
class Command {
 public:
  explicit Command(std::vector<std::string> words) {
    words.insert(words.begin(), fs::read_symlink("/proc/self/exe").parent_path().parent_path() / "rdmascope");
    std::vector<char*> argv;
    for (std::string& word : words) argv.push_back(word.data());
    argv.push_back(nullptr);
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw Error("cannot make a pipe");
    output_ = Fd(ends[0]);
    const Fd input(ends[1]);
    child_.emplace([&] {
      for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) ::dup2(input.get(), stream);
      return ::execv(argv[0], argv.data()) == 0;
    });
  }
  Command(const Command&) = delete;
  ~Command() { child_->kill(SIGTERM); }

  void await(std::string_view text) const {
    std::string seen;
    for (std::array<char, 4096> chunk{}; seen.find(text) == std::string::npos;) {
      const ssize_t size = ::read(output_.get(), chunk.data(), chunk.size());
      if (size <= 0) throw Error("rdmascope ended early: " + seen);
      seen.append(chunk.data(), static_cast<std::size_t>(size));
    }
  }

  /// A line of /proc/PID/status.
  [[nodiscard]] double mib(std::string_view key) const {
    std::ifstream status("/proc/" + std::to_string(child_->pid()) + "/status");
    for (std::string word; status >> word && word != key;) {
    }
    double kib = 0;
    status >> kib;
    return kib / 1024;
  }

 private:
  Fd output_;
  std::optional<Child> child_;
};

void startup(benchmark::State& state) {
  const test::BarTree nic;
  std::vector<double> milliseconds;
  while (state.KeepRunning()) {
    const Nanos start = monotonic_now();
    const Command dump({"dump", "--sysfs-root", nic.root(), "--source", "bar", "--count", "1"});
    dump.await("\"seq\":0");
    milliseconds.push_back(static_cast<double>(monotonic_now() - start) / kMillisecond);
  }
  report(state, "startup_ms", milliseconds);
}
BENCHMARK(startup)->Iterations(rounds(15));

void memory(benchmark::State& state) {
  const test::BarTree nic;
  while (state.KeepRunning()) {
    const Command run(
        {"run", "--sysfs-root", nic.root(), "--source", "bar", "--period", "10us", "--ring", nic.root() + "/rings"});
    run.await("publishing");
    double rings = 0;
    for (const auto& entry : fs::directory_iterator(nic.root() + "/rings"))
      rings += entry.is_regular_file() ? static_cast<double>(entry.file_size()) / 0x1p20 : 0;
    sleep_for(rounds(600) * 10 * kMillisecond);  // Past the first periodic look at the device.
    const double settled = run.mib("RssAnon:");
    sleep_for(rounds(600) * 10 * kMillisecond);
    state.counters["memory_beside_rings_mib"] = run.mib("VmHWM:") - rings;
    state.counters["memory_growth_mib"] = run.mib("RssAnon:") - settled;
  }
}
BENCHMARK(memory)->Iterations(1);

}  // namespace
}  // namespace rdmascope::bench
