#include "engine/poll/owner_watch.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>

#include "engine/base/log.h"
#include "engine/base/thread.h"
#include "engine/poll/owner_rings.h"
#include "engine/ring/files.h"

namespace rdmascope::poll {
namespace {

// A QP that fills 400 Gb/s with 4 KiB packets passes half its PSNs in 0.7 s.
constexpr Nanos kActiveQpPeriod = 100 * kMillisecond;
// Where a read costs no firmware time, less is lost of a QP's first and last moments.
constexpr Nanos kSoftwareQpPeriod = 20 * kMillisecond;

std::vector<std::uint32_t> ports_with_queues(const Device& device) {
  std::vector<std::uint32_t> numbers;
  for (const Port& port : device.ports) {
    // In switchdev mode the function's own QPs are on port 1.
    if (port.kind != PortKind::representor || port.number == 1) numbers.push_back(port.number);
  }
  return numbers;
}

/// The fastest stream that counts the packets of just that port, or null.
const Schema* packet_stream(std::span<const StreamEntry> streams, std::uint32_t port) {
  const Schema* best = nullptr;
  for (const StreamEntry& entry : streams) {
    const Schema& schema = entry.plan->schema;
    const auto has = [&](std::string_view role) {
      return std::ranges::any_of(schema.counters,
                                 [&](const Counter& c) { return c.role == role && c.rank != kPartialRank; });
    };
    if (!entry.slot || schema.scope != Scope::port || schema.port != port) continue;
    if (has("tx_packets") && has("rx_packets") && (best == nullptr || schema.period_ns < best->period_ns))
      best = &schema;
  }
  return best;
}

}  // namespace

class OwnerWatch::Worker {
 public:
  struct PacketSource {
    std::string path;
    std::uint64_t rate_bps = 0;
  };

  Worker(const Context& context, std::shared_ptr<QueueReader> reader, Nanos period, const std::vector<Schema>& ports)
      : directory_(context.directory),
        clock_(context.clock),
        local_(*clock_),
        reader_(std::move(reader)),
        scheduler_(*reader_, period, [this] { return now(); }),
        period_(period),
        name_(ports.front().device) {
    for (const Schema& port : ports) {
      tallies_.try_emplace(*port.port, PortState{owners::Tally(reader_->known_to_count())});
      rings_.try_emplace(*port.port, *directory_, port);
    }
  }

  void run() {
    std::vector<owners::Sighting> seen;
    std::unique_lock lock(mutex_);
    while (!rings_.empty()) {
      const double share = share_;
      sample_ports();
      lock.unlock();
      const Nanos wait = scheduler_.step(share, seen);
      wanted_cost = scheduler_.wanted_cost();
      for (owners::Sighting& sighting : seen) {
        const auto port = tallies_.find(sighting.reading.port);
        if (port != tallies_.end()) port->second.tally.add(std::move(sighting));
      }
      seen.clear();
      lock.lock();
      if (now() >= publish_at_) publish();
      const std::chrono::nanoseconds rest(std::min(wait, publish_at_ - now()));
      stopped_.wait_for(lock, rest, [&] { return rings_.empty(); });
    }
  }

  void grant(double share, std::map<std::uint32_t, PacketSource> sources) {
    const std::scoped_lock lock(mutex_);
    share_ = share;
    sources_ = std::move(sources);
  }

  void remove_rings() {
    const std::scoped_lock lock(mutex_);
    for (auto& [port, rings] : rings_) rings.remove();
    rings_.clear();
  }

  void stop() {
    const std::scoped_lock lock(mutex_);
    rings_.clear();
    directory_.reset();  // A private one is removed with its last holder, and this thread may never end.
    stopped_.notify_all();
  }

  std::atomic<Nanos> wanted_cost{kMillisecond};

 private:
  struct PortState {
    owners::Tally tally;
    PacketRing packets;
  };

  /// On the frames' clock, which never runs backwards.
  Nanos now() {
    local_.refresh();
    return now_ = std::max(now_ + 1, local_.timebase().unix_at(local_.now()));
  }

  void sample_ports() {
    if (now() < sample_at_) return;
    sample_at_ = now() + period_ / 2;
    settle();
  }

  void settle() {
    for (auto& [number, port] : tallies_) {
      port.tally.set_rate(sources_[number].rate_bps);
      port.packets.sample(sources_[number].path, port.tally);
      port.tally.settle(now());
    }
  }

  void publish() {
    settle();
    const Nanos time = now();
    publish_at_ = (time - publish_at_ < owners::kFramePeriod ? publish_at_ : time) + owners::kFramePeriod;
    if (const auto& listed = scheduler_.listed(); listed && listed->error != 0) {
      warn_once("the list of its QPs is cut short: " + errno_text(listed->error) + "; see dmesg");
    }
    for (auto& [number, rings] : rings_) {
      owners::Tally& tally = tallies_.at(number).tally;
      owners::Row row = tally.close_frame(time, scheduler_.listed());
      row.values[owners::port_column::query_time] = static_cast<std::uint64_t>(scheduler_.busy_ns());
      try {
        rings.publish(row, tally.accounts(), time);
      } catch (const Error& error) {
        warn_once(std::string("some owners are not published: ") + error.what());
      }
    }
  }

  void warn_once(const std::string& message) {
    constexpr std::size_t kMostWarnings = 8;
    if (warnings_.size() < kMostWarnings && warnings_.insert(message).second) log::warn(name_ + ": " + message);
  }

  // Under the mutex, which is never held during a call into the device.
  std::mutex mutex_;
  std::condition_variable stopped_;
  std::shared_ptr<const ring::Directory> directory_;
  std::map<std::uint32_t, OwnerRings> rings_;  ///< Empty once it is told to stop.
  std::map<std::uint32_t, PacketSource> sources_;
  double share_ = 0;

  // The thread's own.
  std::shared_ptr<Clock> clock_;
  LocalClock local_;
  Nanos now_ = 0;
  std::shared_ptr<QueueReader> reader_;
  owners::Scheduler scheduler_;
  Nanos period_;
  std::string name_;
  std::map<std::uint32_t, PortState> tallies_;
  Nanos sample_at_ = 0;
  Nanos publish_at_ = 0;
  std::set<std::string> warnings_;
};

std::unique_ptr<OwnerWatch> OwnerWatch::start(const Context& context, const Device& device,
                                              std::span<const plan::SourceSurvey> surveys) {
  const auto able = std::ranges::find_if(surveys, [](const auto& each) { return bool(each.survey.open_queues); });
  if (able == surveys.end()) return nullptr;
  std::vector<Schema> ports;
  for (const std::uint32_t port : ports_with_queues(device)) {
    ports.push_back(plan::schema_of(device, able->source, {.port = port}));
  }
  if (ports.empty()) return nullptr;
  const Burden burden = able->survey.queues_burden;
  const Nanos period = is_budgeted(burden) ? kActiveQpPeriod : kSoftwareQpPeriod;
  auto worker = std::make_shared<Worker>(context, able->survey.open_queues(), period, ports);
  spawn("owners-" + device.name, [worker] { worker->run(); });
  return std::unique_ptr<OwnerWatch>(new OwnerWatch(context, worker, {.burden = burden, .wanted_ns = period}, device));
}

OwnerWatch::OwnerWatch(const Context& context, std::shared_ptr<Worker> worker, plan::Demand demand,
                       const Device& device)
    : context_(context), worker_(std::move(worker)), demand_(demand), device_(device) {}

OwnerWatch::~OwnerWatch() { worker_->stop(); }

bool OwnerWatch::suits(const Device& device) const {
  return device.name == device_.name && ports_with_queues(device) == ports_with_queues(device_);
}

plan::Demand& OwnerWatch::demand() {
  demand_.cost_ns = worker_->wanted_cost;
  return demand_;
}

void OwnerWatch::apply_grant(std::span<const StreamEntry> streams) {
  std::map<std::uint32_t, Worker::PacketSource> sources;
  for (const std::uint32_t port : ports_with_queues(device_)) {
    const Schema* packets = packet_stream(streams, port);
    sources[port] = {packets != nullptr ? context_.directory->path() + '/' + ring::file_name_of(packets->name) : "",
                     packets != nullptr ? packets->rate_bps : 0};
  }
  // A device without firmware takes the same share of a CPU.
  worker_->grant(is_budgeted(demand_.burden) ? demand_.share : context_.request.firmware_share, std::move(sources));
}

void OwnerWatch::remove_rings() { worker_->remove_rings(); }

}  // namespace rdmascope::poll
