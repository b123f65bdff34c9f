#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "apps/explain/explain.h"
#include "apps/top/trend.h"
#include "engine/analysis/report.h"
#include "engine/ring/status.h"

/// The live view. A Monitor keeps a Board up to date, and the screen or plain lines are drawn from that alone.
namespace rdmascope::top {

using analysis::Signal;

/// An episode, with what is needed to show it.
struct Episode : analysis::Episode {
  std::string port_name;
  bool simulated = false;
  explain::Explanation text;
};
using EpisodePtr = std::shared_ptr<const Episode>;

/// What has held on a port lately, whether or not it came in episodes.
struct Condition {
  std::string port_name;
  analysis::Cause kind{};
  analysis::Severity severity{};
  explain::Explanation text;
};

/// What happened between two ticks.
struct News {
  Nanos time_ns = 0;
  std::vector<EpisodePtr> episodes;                          ///< Those that ended.
  std::vector<Condition> conditions;                         ///< Those that began, or became worse.
  std::vector<std::pair<std::string, std::string>> periods;  ///< Ports whose stretched period changed, and to what.
};

struct Trend {
  bool present = false;
  std::string owner;  ///< The port that counts it for the whole link, if that is another.
  Recent recent;
  History history;
  History congestion;  ///< For bytes: has an amount wherever there was an episode in their direction.
};

/// A flag that a port's frames carried lately.
struct Notice {
  Nanos seen_ns = 0;
  std::string subject;  ///< The counters that had it.
};

struct PortRow {
  std::string name;
  LinkLayer link_layer = LinkLayer::unknown;
  std::uint64_t rate_bps = 0;
  std::string_view link_trouble;  ///< "down", "init" or "armed"; empty if it is active, or not known.
  bool simulated = false;
  std::string sources;             ///< "bar every 10 us, sysfs every 1 s".
  Nanos period_ns = 0;             ///< Of its fastest stream.
  std::string_view period_reason;  ///< Why that is longer than was asked for; empty if it is not.
  Nanos told_period_ns = 0;        ///< The period that was last in the news.
  bool shares_link = false;

  std::optional<ring::WriterState> writer;  ///< Nothing once its rings have gone.
  Nanos age_ns = 0;
  Nanos sampled_ns = 0;
  std::map<std::string_view, Notice> notices;  ///< By the flag's name, or "lost".

  analysis::PerSignal<Trend> trends;
  std::deque<EpisodePtr> episodes;  ///< The last few that are over, the newest first.
  std::vector<EpisodePtr> open_episodes;
  std::vector<Condition> conditions;    ///< The most important first.
  std::optional<owners::Usage> owners;  ///< Lately, by job, else by pod, else by process.

  [[nodiscard]] bool live() const noexcept { return writer == ring::WriterState::live; }
  [[nodiscard]] std::string_view state() const { return writer ? to_string(*writer) : "gone"; }
};

/// A value, so that pausing is taking a copy.
struct Board {
  std::string host;
  Nanos now_ns = 0;  ///< On the frames' clock.
  Nanos interval_ns = 0;
  Nanos bucket_ns = 0;
  bool engine_running = true;
  std::map<std::string, PortRow> ports;
};

}  // namespace rdmascope::top
