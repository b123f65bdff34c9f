#include "engine/poll/card_manager.h"

namespace rdmascope::poll {
namespace {

// A probe that takes longer no longer holds up those of the card's other functions.
constexpr Nanos kProbeTurn = 2 * kSecond;

}  // namespace

void CardManager::step(Nanos now) {
  DeviceManager* next = nullptr;
  bool probing = false;
  for (DeviceManager* device : devices_) {
    device->step(now);
    probing |= device->state() == DeviceManager::State::probing && now - device->probe_started_at() < kProbeTurn;
    const bool first = next == nullptr || device->probe_started_at() < next->probe_started_at();
    if (device->state() == DeviceManager::State::waiting && first) next = device;
  }
  if (next != nullptr && !probing) next->start_probe(now);
}

void CardManager::collect_demands(std::vector<plan::Demand*>& demands) const {
  for (DeviceManager* device : devices_) device->collect_demands(demands);
}

void CardManager::share_budget(double share, Nanos now) {
  std::vector<plan::Demand*> demands;
  collect_demands(demands);
  plan::share_firmware(demands, share);
  for (DeviceManager* device : devices_) device->apply_grants(now);
}

}  // namespace rdmascope::poll
