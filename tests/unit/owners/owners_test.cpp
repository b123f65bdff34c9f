// From the kernel's replies to a reader's answer, on a clock of the test's own.
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <random>

#include "engine/owners/ledger.h"
#include "engine/owners/tally.h"
#include "engine/plan/budget.h"
#include "pmd/netlink/processes.h"
#include "pmd/netlink/queue_reader.h"
#include "tests/unit/owners/kernel_double.h"

namespace rdmascope::owners {
namespace {

// Above the kernel's limit, so that no process has them.
constexpr std::uint32_t kAlice = 5'000'001;
constexpr std::uint32_t kBob = 5'000'002;
constexpr Nanos kPeriod = 100 * kMillisecond;
const Ledger::PortKey kPort{"host", "mlx5_0/1"};

class Owners : public testing::Test {
 protected:
  explicit Owners(const std::string& driver = "mlx5")
      : reader_(0, driver, test::KernelDouble::connect), tally_(reader_.known_to_count()) {
    tally_.set_rate(400'000'000'000);
    ledger_.begin_stream(0, port_schema(schema_, 0));
    ledger_.pin(kernel_.now + 130 * kSecond);
  }

  /// What the engine's thread does, beside a fast stream that would take the whole budget.
  void run(Nanos length) {
    for (const Nanos end = kernel_.now + length; kernel_.now < end;) {
      plan::Demand fast{Burden::firmware, plan::Priority::fast, 250 * kMicrosecond, 300 * kMicrosecond};
      plan::Demand own{Burden::firmware, plan::Priority::background, kPeriod, scheduler_.wanted_cost()};
      plan::share_firmware(std::array{&fast, &own}, plan::kFirmwareShare);
      std::vector<Sighting> seen;
      kernel_.now += std::clamp(scheduler_.step(own.share, seen), kMicrosecond, 20 * kMillisecond);
      for (Sighting& sighting : seen) tally_.add(std::move(sighting));
      if (port_refresh_ != 0 && kernel_.now >= refresh_at_) {
        refresh_at_ = kernel_.now + port_refresh_;
        shown_ = port_packets_ + static_cast<std::uint64_t>(port_rate_ * to_seconds(kernel_.now));
      }
      if (port_refresh_ != 0) tally_.add(PortSample{kernel_.now, kernel_.now, shown_, 0});
      tally_.settle(kernel_.now);
      if (kernel_.now >= publish_at_) publish();
    }
  }

  void publish() {
    publish_at_ = kernel_.now + kFramePeriod;
    const Row port = tally_.close_frame(kernel_.now, scheduler_.listed());
    for (const auto& [identity, account] : tally_.accounts()) {
      const auto id = static_cast<StreamId>(account.id);
      if (!next_seq_.contains(id)) ledger_.begin_stream(id, process_schema(schema_, kernel_.now, account.process, id));
      write(id, account.row);
    }
    write(0, port);
  }

  void write(StreamId id, const Row& row) {
    const FrameHeader header{.seq = next_seq_[id]++, .time_ns = kernel_.now};
    ledger_.frames(id, {1, kColumns, &header, row.values.data(), row.flags.data()});
  }

  void start(Nanos settling = 2 * kSecond) {
    run(settling);
    start_ = ledger_.latest(kPort).value().time_ns;
  }
  void send(std::uint32_t qp, std::uint32_t packets) {
    kernel_.qps.at(qp).send_psn += packets;
    port_packets_ += packets;
    run(2 * kSecond);
  }
  Usage usage() {
    run(4 * kSecond);
    return ledger_.between(kPort, start_, kernel_.now).value();
  }
  static Share share_of(const Usage& usage, std::uint32_t pid) {
    const auto found = std::ranges::find(usage.shares, pid, [](const Share& share) { return share.process.pid; });
    return found == usage.shares.end() ? Share() : *found;
  }

  test::KernelDouble kernel_;
  pmd::netlink::KernelQueues reader_;
  Scheduler scheduler_{reader_, kPeriod, [this] { return kernel_.now; }};
  Tally tally_;
  Ledger ledger_;
  Schema schema_{.host = "host", .device = "mlx5_0", .port = 1, .source = "netlink"};
  std::map<StreamId, std::uint64_t> next_seq_;
  std::uint64_t port_packets_ = 0;
  double port_rate_ = 0;
  Nanos port_refresh_ = 1;  ///< 0 if the port has no counters.
  Nanos refresh_at_ = 0;
  std::uint64_t shown_ = 0;
  Nanos publish_at_ = 0;
  Nanos start_ = 0;
};

TEST_F(Owners, AQpAtLineRateIsExactThroughManyWraps) {
  kernel_.qps[10] = {.pid = kAlice, .per_second = port_rate_ = 12e6};
  start(3 * kSecond);
  run(20 * kSecond);
  const Usage found = usage();
  EXPECT_FALSE(found.shares.at(0).lower_bound());
  EXPECT_NEAR(static_cast<double>(found.shares[0].tx_packets.value()), 12e6 * to_seconds(found.length()), 12e6 * 0.15);
}

class OwnersAtRandom : public Owners, public testing::WithParamInterface<unsigned> {};
INSTANTIATE_TEST_SUITE_P(Seeds, OwnersAtRandom, testing::Range(0U, 8U));

TEST_P(OwnersAtRandom, GetNoPacketThatWasNotTheirsAndMissNoneWithoutSayingSo) {
  std::mt19937 dice(GetParam());
  auto make = [&, domain = 0U](std::uint32_t number) mutable {
    kernel_.qps[number] = {
        .pid = kAlice + number / 2, .domain = ++domain, .send_psn = static_cast<std::uint32_t>(dice() % kPsnRange)};
  };
  constexpr std::uint32_t kQps = 24;
  for (std::uint32_t number = 2; number < kQps; ++number) make(number);
  start(4 * kSecond);
  std::map<std::uint32_t, std::uint64_t> sent;
  for (int turn = 0; turn < 60; ++turn) {
    const std::uint32_t number = 2 + dice() % (kQps - 2);
    test::KernelDouble::Qp& qp = kernel_.qps[number];
    const std::uint32_t packets = dice() % (2U << (dice() % 25));
    qp.send_psn += packets;
    port_packets_ += packets;
    sent[qp.pid] += packets;
    if (const std::uint32_t again = std::min(packets, 1000U); dice() % 5 == 0) {
      run(static_cast<Nanos>(dice() % 200) * kMillisecond);
      qp.send_psn -= again;
      run(static_cast<Nanos>(dice() % 200) * kMillisecond);
      qp.send_psn += again;
      port_packets_ += again;
    }
    if (dice() % 20 == 0) make(number);
    run(static_cast<Nanos>(dice() % 700) * kMillisecond);
  }
  const Usage found = usage();
  for (const auto& [pid, packets] : sent) {
    const Share share = share_of(found, pid);
    EXPECT_LE(share.tx_packets.value(), packets) << pid;
    EXPECT_TRUE(share.lower_bound() || share.tx_packets == packets) << pid << " sent " << packets;
  }
  EXPECT_FALSE(std::ranges::all_of(found.shares, &Share::lower_bound));
}

TEST_F(Owners, PacketsThatAreSentAgainCountOnce) {
  kernel_.qps[10] = {.pid = kAlice, .send_psn = 0xfffff0};
  start();
  send(10, 1000);
  kernel_.qps[10].send_psn -= 300;
  run(kPeriod);
  send(10, 400);
  const Usage found = usage();
  EXPECT_EQ(found.shares.at(0).tx_packets, 1100U);
  EXPECT_EQ(found.unattributed(), 300U);
}

TEST_F(Owners, AResetToAnyPsnAddsNothingAndIsShown) {
  kernel_.qps[10] = {.pid = kAlice, .send_psn = 3'000'000};
  start();
  for (const std::uint32_t psn : {5'000'000, 0, 15'000'000}) {
    kernel_.qps[10].send_psn = kernel_.qps[10].receive_psn = psn;
    run(5 * kSecond);
    send(10, 100);
  }
  const Share share = share_of(usage(), kAlice);
  EXPECT_EQ(share.tx_packets, 300U);
  EXPECT_EQ(share.rx_packets, 0U);
  EXPECT_TRUE(share.lower_bound());
}

TEST_F(Owners, AQpThatTakesOverANumberInheritsNothingEvenOnABusyPortOrUnderTheSamePid) {
  port_rate_ = 12e6;
  kernel_.qps[10] = {.pid = kAlice};
  start();
  send(10, 100);
  kernel_.qps[10] = {.pid = kBob, .domain = 2, .send_psn = 5000};
  run(kSecond);
  send(10, 7);
  kernel_.qps[10] = {.pid = kBob, .domain = 3, .send_psn = 9000};
  const Usage found = usage();
  EXPECT_EQ(share_of(found, kAlice).tx_packets, 100U);
  EXPECT_EQ(share_of(found, kBob).tx_packets, 7U);
}

TEST_F(Owners, AQpKeepsItsOwnerWhenTheThreadThatMadeItEnds) {
  kernel_.qps[10] = {.pid = kAlice};
  start();
  kernel_.qps[10].pid = 0;
  send(10, 100);
  EXPECT_EQ(share_of(usage(), kAlice).tx_packets, 100U);
}

TEST_F(Owners, AWrapThatThePortCouldHideMakesALowerBound) {
  kernel_.qps[10] = {.pid = kAlice};
  start();
  send(10, kPsnRange + 50);
  const Usage found = usage();
  EXPECT_EQ(found.shares.at(0).tx_packets, 50U);
  EXPECT_EQ(found.shares[0].possible_wraps, 1U);
  EXPECT_EQ(found.unattributed(), kPsnRange);
}

TEST_F(Owners, AQuietQpIsNotDoubtedForPacketsThatAreKnownToBeAnothers) {
  kernel_.qps[10] = {.pid = kAlice, .per_second = port_rate_ = 24e6};
  kernel_.qps[11] = {.pid = kBob};
  start(4 * kSecond);
  send(11, 50);
  const Share share = share_of(usage(), kBob);
  EXPECT_EQ(share.tx_packets, 50U);
  EXPECT_FALSE(share.lower_bound());
}

TEST_F(Owners, PortCountersThatAreAnOldCopyCostNoPackets) {
  port_refresh_ = kSecond;
  kernel_.qps[10] = {.pid = kAlice};
  start();
  for (int burst = 0; burst < 3; ++burst) send(10, 100'000);
  EXPECT_EQ(share_of(usage(), kAlice).tx_packets, 300'000U);
}

TEST_F(Owners, PortCountersThatLagAreAsOldAsTheyAre) {
  kernel_.qps[10] = {.pid = kAlice};
  start();
  port_refresh_ = 0;
  run(2 * kSecond);
  EXPECT_GT(ledger_.between(kPort, start_, kernel_.now).value().stale_ns, 1500 * kMillisecond);
}

TEST_F(Owners, WithoutThePortsCountersTheRemainderIsUnknownAndWrapsArePossible) {
  port_refresh_ = 0;
  kernel_.qps[10] = {.pid = kAlice};
  start();
  send(10, 100);
  const Usage found = usage();
  EXPECT_EQ(found.unattributed(), std::nullopt);
  EXPECT_EQ(found.shares.at(0).tx_packets, 100U);
  EXPECT_TRUE(found.shares[0].lower_bound());
}

TEST_F(Owners, WhatAQpDoesNotNumberIsUnknownAndNotZero) {
  kernel_.qps[10] = {.pid = kAlice, .type = 4};
  kernel_.qps[11] = {.pid = kBob, .type = 8};
  start();
  send(10, 100);
  const Usage found = usage();
  EXPECT_EQ(share_of(found, kAlice).tx_packets, 100U);
  EXPECT_EQ(share_of(found, kAlice).rx_packets, std::nullopt);
  EXPECT_EQ(share_of(found, kBob).qps, 1U);
  EXPECT_EQ(share_of(found, kBob).tx_packets, std::nullopt);
}

struct OwnersOfAnotherDriver : Owners {
  OwnersOfAnotherDriver() : Owners("irdma") {}
};

TEST_F(OwnersOfAnotherDriver, AreUnknownUntilAPsnHasMoved) {
  kernel_.qps[10] = {.pid = kAlice};
  start();
  EXPECT_EQ(usage().shares.at(0).tx_packets, std::nullopt);
  send(10, 100);
  EXPECT_EQ(usage().shares.at(0).tx_packets, 100U);
}

TEST_F(Owners, AQpWhoseQueryFailsEndsTheListingButNotTheOthersCounts) {
  for (std::uint32_t qp = 10; qp < 200; ++qp) kernel_.qps[qp] = {.pid = kAlice};
  start(4 * kSecond);
  kernel_.qps[10].fails = true;
  send(199, 100);
  const Usage found = usage();
  EXPECT_EQ(found.shares.at(0).tx_packets, 100U);
  EXPECT_GT(found.unlisted_qps, 0U);
  EXPECT_GT(found.stale_ns, 5 * kSecond);
}

TEST_F(Owners, ProcessesBeyondTheLimitAreCountedTogether) {
  for (std::uint32_t i = 0; i < 300; ++i) kernel_.qps[10 + i] = {.pid = kAlice + i, .domain = i};
  start(6 * kSecond);
  send(309, 100);
  const Usage found = usage();
  EXPECT_EQ(found.shares.size(), Tally::kMostProcesses + 1);
  EXPECT_EQ(found.shares[0].process.command, "[others]");
  EXPECT_EQ(found.shares[0].tx_packets, 100U);
}

TEST_F(Owners, TenThousandQpsTakeATenthOfTheBudgetAndTheirAgeIsKnownWhileBusyOnesStayExact) {
  for (std::uint32_t qp = 10; qp < 10'010; ++qp) kernel_.qps[qp] = {.pid = kAlice};
  kernel_.qps[5000] = {.pid = kBob, .per_second = port_rate_ = 5e6};
  start(130 * kSecond);
  const std::uint64_t commands_before = std::exchange(kernel_.commands, 0);
  const Nanos began = kernel_.now;
  for (std::uint32_t qp = 10; qp < 400; ++qp) kernel_.qps.erase(qp);  // The listing under way skips as many.
  run(150 * kSecond);
  const Usage found = usage();

  EXPECT_LE(static_cast<double>(commands_before) * 100e-6 / 130, 0.0252);
  EXPECT_NEAR(static_cast<double>(kernel_.commands) * 100e-6 / to_seconds(kernel_.now - began), 0.025, 0.0002);
  EXPECT_EQ(found.qps, 10'000U - 390);
  EXPECT_EQ(share_of(found, kAlice).qp_changes, 390U);
  EXPECT_GT(found.stale_ns, 38 * kSecond) << "one listing takes 1 s of commands at 2.5%";
  EXPECT_LT(found.stale_ns, 45 * kSecond);
  EXPECT_FALSE(share_of(found, kBob).lower_bound());
  EXPECT_NEAR(found.part(share_of(found, kBob).packets()).value(), 1, 0.005);
}

TEST_F(Owners, AnEpisodeGetsTheOwnersOfItsOwnTimeOnceTheirFramesHaveCome) {
  kernel_.qps[10] = {.pid = kAlice};
  kernel_.qps[11] = {.pid = kBob};
  start();
  send(10, 100);
  const auto answer = ledger_.ask(kPort, kernel_.now, kernel_.now + kMillisecond);
  EXPECT_FALSE(*answer);
  send(11, 7);
  send(10, 100);
  run(2 * kSecond);
  ASSERT_EQ(answer->value().shares.size(), 1U);
  EXPECT_EQ(share_of(**answer, kBob).tx_packets, 7U);
}

TEST(Cgroups, NameTheOutermostJobAndPod) {
  const std::string uid = "0f5e2c1a-7b3d-4e69-a1c8-52d94be07f36";
  const std::string slice = "pod0f5e2c1a_7b3d_4e69_a1c8_52d94be07f36.slice";
  const std::vector<std::array<std::string, 3>> cases{
      {"12:pids:/user.slice\n4:cpuset:/slurm_n1/uid_1000/job_77/step_batch\n0::/\n", "77", ""},
      {"0::/system.slice/slurmstepd.scope/job_4242/step_0/user/uid_1/job_1", "4242", ""},
      {"0::/system.slice/gpu7_slurmstepd.scope/sEKNKTV3WPV500/step_0", "sEKNKTV3WPV500", ""},
      {"0::/system.slice/slurmstepd.scope/system", "", ""},
      {"0::/user.slice/job_5/pod" + uid, "", ""},
      {"0::/slurmstepd.scope/job_\x1b[2J\"", "", ""},
      {"0::/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-" + slice + "/cri-containerd-ab.scope", "", uid},
      {"0::/kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-" + slice + "/crio-ab.scope", "", uid},
      {"3:cpu:/kubepods/besteffort/pod" + uid + "/ab", "", uid},
      {"0::/../../pod" + uid + "/ab", "", uid},
      {"0::/kubepods/pod" + uid + "/ab/system.slice/slurmstepd.scope/job_9/step_0", "9", uid},
      {"0::/kubepods.slice/-.slice/kubepods-.slice/kubepods/pod", "", ""},
  };
  for (const auto& [cgroups, job, pod] : cases) {
    Process process;
    pmd::netlink::find_job_and_pod(cgroups, process);
    EXPECT_EQ(std::pair(process.job, process.pod), std::pair(job, pod)) << cgroups;
  }
}

TEST(Processes, AreFoundFromAThreadWithTheirStartTimeAndTheirPodsName) {
  const std::filesystem::path root = testing::TempDir() + "owners-" + std::to_string(::getpid());
  const std::string uid = "0f5e2c1a-7b3d-4e69-a1c8-52d94be07f36";
  for (const auto& [path, text] : std::map<std::string, std::string>{
           {"proc/12/status", "Name:\tproxy\nTgid:\t10\nPid:\t12\n"},
           {"proc/10/stat", "10 (a) 1\n\xff) S 1 1 1 0 -1 0 0 0 0 0 0 0 0 0 20 0 2 0 4711 9 9\n"},
           {"proc/10/cgroup", "0::/kubepods/pod" + uid + "/ab\n"},
           {"var/log/pods/ml_trainer-0_" + uid + "/0.log", ""}}) {
    std::filesystem::create_directories((root / path).parent_path());
    std::ofstream(root / path) << text;
  }
  EXPECT_EQ(pmd::netlink::process_of_task(12, root), (Process{10, 4711, "a) 1\n\uFFFD", "", uid, "ml/trainer-0"}));
  EXPECT_EQ(pmd::netlink::process_of_task(13, root), Process{13});
  std::filesystem::remove_all(root);
}

}  // namespace
}  // namespace rdmascope::owners
