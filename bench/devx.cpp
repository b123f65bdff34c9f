// A whole DEVX frame (stamp, two commands, decode, extend, publish) over the two commands alone. Both go to the
// stand-in for rdma-core, which spins for a stated time in place of the kernel and the firmware.

#include <endian.h>
#include <infiniband/mlx5dv.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <fstream>

#include "bench/rounds.h"
#include "engine/base/thread.h"
#include "engine/plan/streams.h"
#include "engine/poll/stream.h"
#include "pmd/mlx5/mlx5.h"

namespace rdmascope::bench {
namespace {

/// The low end of what a command is thought to take, and so the hardest on the ratio. No figure has been published.
constexpr Nanos kCommandLatency = 10 * kMicrosecond;
constexpr std::uint64_t kCnpsSent = 12345;
constexpr std::uint64_t kBytesReceived = 67890;

class BareCommands {
 public:
  BareCommands() {
    ibv_device** const devices = ibv_get_device_list(nullptr);
    mlx5dv_context_attr attributes{.flags = MLX5DV_CONTEXT_FLAGS_DEVX};
    context_ = mlx5dv_open_device(devices[0], &attributes);
    ibv_free_device_list(devices);
  }
  ~BareCommands() { ibv_close_device(context_); }

  void send() {
    static constexpr std::array<std::uint8_t, 16> kQueryCongestion{0x08, 0x26};
    static constexpr std::array<std::uint8_t, 32> kQueryVport{0x07, 0x70};
    errors_ |= mlx5dv_devx_general_cmd(context_, kQueryCongestion.data(), kQueryCongestion.size(), congestion_.data(),
                                       congestion_.size());
    errors_ |= mlx5dv_devx_general_cmd(context_, kQueryVport.data(), kQueryVport.size(), vport_.data(), vport_.size());
  }

  [[nodiscard]] bool right() const {
    return errors_ == 0 && word(&congestion_[92]) == kCnpsSent && word(&vport_[56]) == kBytesReceived;
  }

 private:
  static std::uint64_t word(const std::uint8_t* bytes) {
    std::uint64_t value = 0;
    std::memcpy(&value, bytes, sizeof value);
    return be64toh(value);
  }

  ibv_context* context_;
  std::array<std::uint8_t, 272> congestion_{};
  std::array<std::uint8_t, 528> vport_{};
  int errors_ = 0;
};

/// All 26 congestion and traffic counters, planned as `--source devx --period` would.
poll::Stream open_stream() {
  Device device{{.name = "mlx5_0"}};
  device.driver = "mlx5";
  device.ports = {{.link_layer = LinkLayer::ethernet, .rate_bps = 400'000'000'000}};
  const plan::Request request{.named_sources = {"devx"}, .period_ns = 250 * kMicrosecond};
  const plan::StreamPlan plan =
      plan::plan_streams(device, {{"devx", pmd::mlx5::make_devx_source({.sources = {"devx"}})->survey(device)}},
                         request)
          .at(0);
  return {plan.schema, plan.open(plan.schema.counters)};
}

void devx_frame(benchmark::State& state, const std::string& key, Nanos latency, int frames_a_round) {
  const auto directory = ring::Directory::make_private();
  const std::string settings = directory->path() + "/mlx5_0.nic";
  ::setenv("FAKE_MLX5", directory->path().c_str(), 1);
  std::ofstream(settings) << "frozen 1\nlatency_ns " << latency
                          << "\nhca_cap.cc_query_allowed 1\nhca_cap.vport_counters 1"
                          << "\ncong_statistics.np_cnp_sent " << kCnpsSent << "\nvport.0.received_ib_unicast.octets "
                          << kBytesReceived << '\n';
  {
    BareCommands bare;
    poll::Stream stream = open_stream();
    stream.start(*directory, {});
    const poll::Clock clock;
    const poll::LocalClock local(clock);
    const auto ours = [&] { return time_each(frames_a_round, [&] { stream.step(local, local.now()); }); };
    compare(state, ours, {{key, [&] { return time_each(frames_a_round, [&] { bare.send(); }); }}});

    poll::Stream::Memories totals;
    stream.save(totals);
    const bool right = totals["np_cnp_sent"].total == kCnpsSent &&
                       totals["rx_vport_rdma_unicast_bytes"].total == kBytesReceived &&
                       stream.writer().next_seq() >= static_cast<std::uint64_t>(state.iterations() * frames_a_round);
    if (!right || !bare.right()) state.SkipWithError("a contender did not read the stand-in's counts");
    state.counters[key + ".command_latency_ns"] = static_cast<double>(latency);
  }
  while (spawned_threads_remain()) sleep_for(kMillisecond);  // The source closes its device on one.
  ::unlink(settings.c_str());
  ::unlink((directory->path() + "/mlx5_0.log").c_str());
}

BENCHMARK_CAPTURE(devx_frame, with_latency, "devx_vs_bare", kCommandLatency, 100)->Iterations(rounds(300));
BENCHMARK_CAPTURE(devx_frame, without_latency, "devx_vs_bare_no_latency", 0, 10'000)->Iterations(rounds(300));

}  // namespace
}  // namespace rdmascope::bench
