#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/model/counter.h"
#include "engine/model/device.h"
#include "engine/model/driver.h"
#include "engine/model/schema.h"

namespace rdmascope {

class QueueReader;

/// What a read occupies, which decides who may do it and how often.
enum class Burden : std::uint8_t {
  registers,  ///< Loads that never block: read by an EAL lcore.
  thread,     ///< System calls with no firmware behind them: read by a plain thread, like the two below.
  firmware,   ///< The card's command queue, which applications share.
  rtnl,       ///< That, and the kernel's global network lock.
};

[[nodiscard]] constexpr bool is_budgeted(Burden burden) { return burden == Burden::firmware || burden == Burden::rtnl; }

/// A source can read these counters of one port.
struct Offer {
  std::optional<std::uint32_t> port;  ///< Nothing for device-wide counters.
  std::optional<std::uint16_t> lid;   ///< For MADs: the base LID of the node that is asked.
  std::optional<Port> remote;         ///< The port's attributes, if it belongs to another node.
  Scope scope = Scope::port;          ///< Or a member or QP set of the port, which `label` then names.
  std::string label;
  std::string topic;  ///< Set on a source's second offer for the same thing, such as "pause".
  std::vector<Counter> counters;
  Burden burden = Burden::firmware;
  Nanos default_period_ns = kMillisecond;   ///< For congestion and byte counters.
  std::optional<Nanos> uncached_period_ns;  ///< In its place, if none of those has a refresh period.
  bool cheaper_in_part = false;             ///< Reading fewer counters costs less, so the rest can go at a slow period.
  Metadata metadata;
  /// Opens a driver for some of `counters`, in any order. Throws an Error if it cannot.
  std::function<std::unique_ptr<Driver>(std::span<const Counter> chosen)> open;

  /// What tells it from the source's other offers for the port, or nothing.
  [[nodiscard]] std::string suffix() const { return label + (label.empty() || topic.empty() ? "" : ".") + topic; }
};

/// A source that applies to a port cannot read it, or cannot read all of it.
struct Refusal {
  std::optional<std::uint32_t> port;  ///< Nothing for the whole device.
  std::string reason;                 ///< The cause and the remedy.
  bool transient = false;             ///< It may pass by itself: the engine asks again, with back-off.
  bool routine = false;               ///< Expected on this hardware: shown only by `doctor`, or if the source is named.
};

/// A source can read some settings of one port, at a cost. The engine puts them into the metadata of all the port's
/// streams, and reads them again now and then, within the budget.
struct SettingsOffer {
  std::uint32_t port = 1;
  std::string topic;  ///< Of several offers with one port and topic, only the first that works is read.
  Burden burden = Burden::firmware;
  std::function<Metadata()> read;  ///< May block. It leaves out what it cannot read.
  Metadata values;                 ///< What the engine got from it.
};

struct Survey {
  std::vector<Offer> offers;
  std::vector<Refusal> refusals;
  std::vector<SettingsOffer> settings;
  /// Set if offers change unannounced. The engine calls it every few seconds, and surveys again if it says so. It may
  /// block.
  std::function<bool()> outdated;
  /// What the source keeps open for the device. The engine holds it until the next survey, or until the device has
  /// gone.
  std::shared_ptr<void> resources;
  /// Set if the source can list the device's QPs. It asks the device nothing, and throws an Error if it cannot.
  std::function<std::shared_ptr<QueueReader>()> open_queues;
  Burden queues_burden = Burden::firmware;
};

/// One way of reading counters. Its methods are called for several devices at once, from their own threads.
class Source {
 public:
  virtual ~Source() = default;
  [[nodiscard]] virtual std::string_view name() const = 0;

  /// What it can read of `device`. It may block, may be repeated while its drivers run, and changes nothing on the
  /// device unless a flag asked for that. An Error counts as a transient refusal.
  [[nodiscard]] virtual Survey survey(const Device& device) = 0;

  /// Whether it may have switched something on.
  [[nodiscard]] virtual bool has_changes() const { return false; }
  /// Switches that off. Called once, at exit.
  virtual void restore() {}
};

/// One place where devices are found.
class Discovery {
 public:
  virtual ~Discovery() = default;

  /// Called several times a second, so it is cheap, and it never asks a device anything: `--exclude` acts on its
  /// result. Any thread may call it.
  [[nodiscard]] virtual std::vector<Presence> scan() = 0;

  /// Whether that very device still has that name.
  [[nodiscard]] virtual bool exists(const Presence& presence) {
    return std::ranges::any_of(scan(), [&](const Presence& other) {
      return other.name == presence.name && other.instance == presence.instance;
    });
  }

  /// May ask the device, and so may block. Called for several devices at once. Throws an Error if it has gone.
  [[nodiscard]] virtual Device describe(const Presence& presence) = 0;
};

/// What `apps/` hands the engine.
struct Backends {
  /// A device is taken from the first that knows it by name or alias.
  std::vector<std::shared_ptr<Discovery>> discoveries;
  /// The cheapest first.
  std::vector<std::shared_ptr<Source>> sources;
};

}  // namespace rdmascope
