// How fast the shipped `analyze` goes through a capture, start-up and decoding included, and the memory that it takes.
#include <spawn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>

#include "bench/rounds.h"
#include "engine/base/fd.h"
#include "engine/capture/player.h"
#include "engine/capture/writer.h"
#include "engine/sim/play.h"

namespace rdmascope::bench {
namespace {

/// What a flight recorder keeps of an event: two seconds before it and one after.
constexpr Nanos kUsualCapture = 3 * kSecond;
constexpr Nanos kPeriod = 10 * kMicrosecond;

struct Nowhere final : FrameSink {
  void begin_stream(StreamId /*id*/, const Schema& /*schema*/) override {}
  void frames(StreamId /*id*/, const FrameBlock& /*block*/) override {}
};

std::string path_of(const Fd& file) { return "/proc/self/fd/" + std::to_string(file.get()); }

struct Run {
  double seconds = 0;
  double peak_mib = 0;
  std::size_t episodes = 0;
};

Run analyze(const std::string& capture) {
  std::string program(4096, '\0');
  program.resize(static_cast<std::size_t>(::readlink("/proc/self/exe", program.data(), program.size())));
  program = program.substr(0, program.rfind('/')) + "/../rdmascope";
  const Fd output(::memfd_create("report", 0));
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, output.get(), STDOUT_FILENO);
  const char* const arguments[] = {program.c_str(), "analyze", "--json", capture.c_str(), nullptr};
  rusage usage{};
  const double ns = time_each(1, [&] {
    pid_t child = 0;
    if (::posix_spawn(&child, arguments[0], &actions, nullptr, const_cast<char* const*>(arguments), environ) == 0) {
      ::wait4(child, nullptr, 0, &usage);
    }
  });
  ::posix_spawn_file_actions_destroy(&actions);

  Run run{ns / kSecond, static_cast<double>(usage.ru_maxrss) / 1024};
  std::ifstream report(path_of(output));
  for (std::string line; std::getline(report, line);)
    run.episodes += line.find("\"cause\":") != std::string::npos ? 1 : 0;
  return run;
}

/// The simulator's ports have only counters that the analysis looks at or could, so no value is idle ballast.
void analyze_incasts(benchmark::State& state) {
  const Nanos length = rounds(10) == 10 ? 10 * kUsualCapture : kUsualCapture / 10;
  const Fd file(::memfd_create("capture", 0));
  capture::Writer writer(path_of(file), capture::Existing::replace);
  const std::size_t episodes = sim::play({.period_ns = kPeriod, .duration_ns = length}, writer).size();
  writer.close();
  Nowhere nowhere;
  const auto values = static_cast<double>(capture::play(path_of(file), nowhere).values);

  std::vector<double> speeds, peaks;
  for ([[maybe_unused]] auto round : state) {
    const Run run = analyze(path_of(file));
    if (run.episodes < episodes - episodes / 50 || run.episodes > episodes + episodes / 50) {
      return state.SkipWithError("analyze did not find the simulator's episodes");
    }
    speeds.push_back(values / run.seconds);
    peaks.push_back(run.peak_mib);
  }
  report(state, "analyze_values_per_second", speeds);
  report(state, "analyze_peak_mib", peaks);
}
BENCHMARK(analyze_incasts)->Iterations(rounds(5));

}  // namespace
}  // namespace rdmascope::bench
