#include "pmd/sim/queues.h"

#include <array>

namespace rdmascope::pmd::sim {
namespace {

struct SimulatedQueue {
  std::uint32_t pid;
  std::uint64_t percent;
};
constexpr std::array<SimulatedQueue, 4> kSimulatedQueues{{{4101, 25}, {4101, 25}, {4102, 25}, {5230, 20}}};

class SimQueues final : public QueueReader {
 public:
  explicit SimQueues(std::function<rdmascope::sim::Tape::Totals()> totals) : totals_(std::move(totals)) {}

  [[nodiscard]] bool known_to_count() const override { return true; }
  std::optional<std::size_t> count() override { return kSimulatedQueues.size(); }

  int begin_listing() override {
    listed_ = {.queried = kSimulatedQueues.size(), .last = true};
    for (std::uint32_t number = 0; number < kSimulatedQueues.size(); ++number)
      listed_.queues.push_back(reading(number));
    return 0;
  }
  Batch continue_listing() override { return listed_; }
  Batch read(std::uint32_t /*port*/, std::uint32_t number) override { return {{reading(number)}, 1}; }

  Process identify(const Creator& creator) override {
    if (creator.task != kSimulatedQueues.back().pid) return {.pid = creator.task, .command = "python3", .job = "81234"};
    return {.pid = creator.task,
            .command = "checkpoint",
            .pod = "0f5e2c1a-7b3d-4e69-a1c8-52d94be07f36",
            .pod_name = "storage/checkpoint-0"};
  }

 private:
  QueueReading reading(std::uint32_t number) {
    constexpr std::uint64_t kPsnMask = 0xffffff;
    const rdmascope::sim::Tape::Totals totals = totals_();
    const SimulatedQueue& queue = kSimulatedQueues.at(number);
    const auto psn = [&](rdmascope::sim::Quantity way) {
      return static_cast<std::uint32_t>((totals[way] * queue.percent / 100) & kPsnMask);
    };
    return {.number = number,
            .port = 1,
            .creator = {queue.pid},
            .send_psn = psn(rdmascope::sim::kTxPackets),
            .receive_psn = psn(rdmascope::sim::kRxPackets)};
  }

  std::function<rdmascope::sim::Tape::Totals()> totals_;
  Batch listed_;
};

}  // namespace

std::shared_ptr<QueueReader> make_queues(std::function<rdmascope::sim::Tape::Totals()> totals) {
  return std::make_shared<SimQueues>(std::move(totals));
}

}  // namespace rdmascope::pmd::sim
