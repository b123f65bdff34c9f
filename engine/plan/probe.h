#pragma once

#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "engine/plan/scan.h"
#include "engine/plan/streams.h"

/// All the questions that are put to a device before it is polled. Each may block: Prober asks them safely.
namespace rdmascope::plan {

enum class ProbeDepth : std::uint8_t {
  state,    ///< Reads the ports' state, and goes on to `streams` only if something has changed.
  survey,   ///< Asks each source what it can read.
  streams,  ///< Also reads the settings, plans the streams, and opens and times those that are not running.
};

/// A driver that has been opened and read, to learn whether it works and what a read costs.
struct OpenedStream {
  StreamPlan plan;
  std::unique_ptr<Driver> driver;  ///< Null if it would not open.
  std::string failure;             ///< Why it would not open or read.
  Nanos cost_ns = 0;               ///< The median.
  bool reset = false;
  std::vector<std::uint64_t> drained;  ///< What the reads took from counters that clear on read.
};

struct ProbeRequest {
  Found found;
  ProbeDepth depth = ProbeDepth::streams;
  Request settings;
  Device known;                                              ///< As the last probe found it,
  std::shared_ptr<const std::vector<SourceSurvey>> surveys;  ///< with these answers, if any.
  std::vector<std::shared_ptr<const StreamPlan>> running;
  bool settings_due = false;      ///< A change of the settings counts as a change of state.
  std::set<std::string> demoted;  ///< Offers that go last.
  std::set<std::string> silent;   ///< Sources that have yet to answer an earlier probe, and are not asked.
};

struct ProbeResult {
  ProbeDepth depth = ProbeDepth::state;  ///< How far it went.
  Device device;                         ///< Only its presence is known if `failure` is set.
  std::string failure;
  std::exception_ptr usage_error;
  std::vector<SourceSurvey> surveys;  ///< The cheapest source first.
  std::vector<StreamPlan> plans;
  std::vector<OpenedStream> opened;  ///< Also those that were tried and then left out of `plans`.
  std::set<std::string> demoted;     ///< The request's, and the offers that failed now.
  Nanos cost_ns = 0;
  Nanos settings_cost_ns = 0;  ///< The part of it that went into reading settings.

  [[nodiscard]] OpenedStream* find_opened(const StreamPlan& plan);
};

/// Runs `work`, which may block in the named source.
using ProbeStep = std::function<void(const std::string& source, const std::function<void()>& work)>;

/// Asks one thing at a time, so that no read is timed behind another. A source that fails has a transient refusal.
[[nodiscard]] ProbeResult probe(const ProbeRequest& request, const Backends& backends, const ProbeStep& step);

/// What is said of a device or source that stays silent.
[[nodiscard]] std::string silence_message();

/// A call that has been blocked for this long is reported. It is still waited for.
inline constexpr Nanos kSilenceTimeout = 10 * kSecond;

}  // namespace rdmascope::plan
