#pragma once

#include <atomic>
#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>

#include "engine/model/catalog.h"
#include "engine/model/source.h"

namespace rdmascope::poll {

/// What a test can do to one source's calls, or to a device's description. It outlives the threads that it holds up.
class Gate {
 public:
  void pass() {
    std::unique_lock lock(mutex_);
    ++calls;
    ++waiting;
    opened_.wait(lock, [&] { return open_; });
    --waiting;
  }

  void set_open(bool open) {
    const std::scoped_lock lock(mutex_);
    open_ = open;
    opened_.notify_all();
  }

  std::atomic<int> calls{0};
  std::atomic<int> waiting{0};

 private:
  std::mutex mutex_;
  std::condition_variable opened_;
  bool open_ = true;
};

/// Devices whose names start with "vf" are virtual functions.
class FakeDiscovery final : public Discovery {
 public:
  std::vector<Presence> scan() override { return {}; }
  bool exists(const Presence& /*presence*/) override { return true; }
  Device describe(const Presence& presence) override {
    gate.pass();
    Device device{presence};
    device.virtual_function = presence.name.starts_with("vf");
    device.ports = {{.rate_bps = rate_bps}};
    return device;
  }

  Gate gate;
  std::atomic<std::uint64_t> rate_bps{100'000'000'000};
};

/// Offers one byte counter on each device, at the firmware's expense.
class FakeSource final : public Source, public std::enable_shared_from_this<FakeSource> {
 public:
  explicit FakeSource(std::string name) : name_(std::move(name)) {}

  [[nodiscard]] std::string_view name() const override { return name_; }

  Survey survey(const Device& /*device*/) override {
    gate.pass();
    if (refuses) return {.refusals = {{.reason = "not yet", .transient = true}}};
    ++open_handles;
    const std::shared_ptr<void> handle(nullptr, [self = shared_from_this()](void*) { --self->open_handles; });
    return {.offers = {{.port = 1,
                        .counters = {catalog::describe("mlx5_core", "rx_vport_rdma_unicast_bytes")},
                        .default_period_ns = 100 * kMicrosecond,
                        .open = [self = shared_from_this()](auto) { return std::make_unique<Reader>(self); }}},
            .settings = {{.read = [self = shared_from_this()] { return self->read_settings(); }}},
            .resources = handle};
  }

  Gate gate;
  std::atomic<bool> refuses{false};
  std::atomic<int> read_error{0};
  std::atomic<Nanos> read_cost{kMillisecond};
  std::atomic<std::uint64_t> bytes{0};
  std::atomic<int> open_handles{0};
  std::atomic<int> mtu{0};  ///< 0 if it cannot be read.
  std::atomic<int> settings_reads{0};

 private:
  Metadata read_settings() {
    ++settings_reads;
    return mtu != 0 ? Metadata{{"mtu", std::to_string(mtu)}} : Metadata{};
  }

  struct Reader final : Driver {
    explicit Reader(std::shared_ptr<FakeSource> owner) : source(std::move(owner)) {}
    ReadResult read(std::span<std::uint64_t> raw, std::span<std::uint8_t> /*errors*/) noexcept override {
      if (const int error = source->read_error)
        return {.outcome = Outcome::failed, .error = static_cast<std::uint16_t>(error)};
      sleep_for(source->read_cost);
      raw[0] = source->bytes;
      return {};
    }
    std::shared_ptr<FakeSource> source;
  };

  std::string name_;
};

}  // namespace rdmascope::poll
