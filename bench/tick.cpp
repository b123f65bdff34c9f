// What one tick costs on file-backed registers: the engine's own work, with no PCIe in it.
#include <array>

#include "bench/rounds.h"
#include "bench/x722.h"
#include "engine/poll/sweep.h"
#include "engine/ring/files.h"
#include "engine/ring/reader.h"

namespace rdmascope::bench {
namespace {

bool published_the_registers(const X722& nic, poll::Stream& stream) {
  ring::Reader reader(nic.directory->path() + "/" + ring::file_name_of(stream.schema().name));
  FrameHeader header;
  std::array<std::uint64_t, X722::kRegisters> values{};
  return reader.latest({&header, values.data()}) &&
         std::ranges::equal(values, nic.registers, {}, {}, &test::BarTree::Register::offset);
}

void tick(benchmark::State& state) {
  constexpr int kTicks = 2000;
  const X722 nic;
  const auto stream = nic.stream(X722::kRegisters, kMicrosecond);
  const poll::LocalClock clock(*nic.clock);

  std::array<const std::byte*, X722::kRegisters> addresses{};
  std::ranges::transform(nic.registers, addresses.begin(),
                         [&](const auto& each) { return nic.tree.bar() + each.offset; });
  constexpr std::size_t kNarrow = 10;
  std::array<std::uint64_t, X722::kRegisters + 2> frame{};
  benchmark::DoNotOptimize(frame.data());
  const auto bare = [&] {
    frame[0] = clock.now();
#pragma GCC unroll 32
    for (std::size_t i = 0; i < kNarrow; ++i)
      frame[i + 2] = *reinterpret_cast<const volatile std::uint32_t*>(addresses[i]);
#pragma GCC unroll 32
    for (std::size_t i = kNarrow; i < addresses.size(); ++i)
      frame[i + 2] = *reinterpret_cast<const volatile std::uint64_t*>(addresses[i]);
    frame[1] = clock.now_after_loads();
  };
  compare(state, [&] { return time_each(kTicks, [&] { stream->step(clock, clock.now()); }); },
          {{"tick_vs_bare", [&] { return time_each(kTicks, bare); }}});
  if (!published_the_registers(nic, *stream) || frame.back() != nic.registers.back().offset) {
    state.SkipWithError("a contender did not read the registers");
  }
}
BENCHMARK(tick)->Iterations(rounds(3001));

void scale(benchmark::State& state) {
  constexpr int kFew = 64;
  constexpr int kMany = 640;
  const X722 nic;
  const poll::LocalClock clock(*nic.clock);
  std::vector<std::shared_ptr<poll::Stream>> streams;
  for (int i = 0; i < kFew + kMany; ++i) streams.push_back(nic.stream(X722::kRegisters, kMillisecond, i));
  const auto sweeping = [&](std::span<const std::shared_ptr<poll::Stream>> some) -> Contender {
    return [&, some] {
      // The other contender has had the caches, so the first sweep does not count.
      std::vector<double> times;
      for (int i = 0; i < 6; ++i) {
        const Nanos all_due = std::ranges::max(some, {}, &poll::Stream::due)->due();
        while (clock.now() < all_due) {
        }
        times.push_back(time_each(1, [&] { poll::sweep(some, clock); }));
      }
      return quantile({times.begin() + 1, times.end()}, 0.5) / static_cast<double>(some.size() * X722::kRegisters);
    };
  };
  compare(state, sweeping(std::span(streams).last(kMany)), {{"scale_10x", sweeping(std::span(streams).first(kFew))}});
  if (!published_the_registers(nic, *streams.back())) state.SkipWithError("a stream did not read the registers");
}
BENCHMARK(scale)->Iterations(rounds(201));

}  // namespace
}  // namespace rdmascope::bench
