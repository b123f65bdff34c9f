#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/model/settings.h"

namespace rdmascope::capture {

/// How far a host's timestamps can be trusted.
struct HostClock {
  std::string host;    ///< As in its streams' schemas.
  std::string source;  ///< The kernel's clock source, such as "tsc"; "simulated" for the simulator's.
  bool synchronised = false;
  /// What the time daemon told the kernel. Unset if the clock is not synchronised.
  std::optional<Nanos> estimated_error_ns;
  std::optional<Nanos> max_error_ns;

  bool operator==(const HostClock&) const = default;
};

/// This host's, from adjtimex.
[[nodiscard]] HostClock read_host_clock();

/// Leaves in `kept` the worse of the two states.
void keep_worse(HostClock& kept, const HostClock& noted);

/// Why a flight recorder wrote what it did.
struct Event {
  Nanos time_ns = 0;
  std::string trigger;  ///< The expression as it was typed, "SIGUSR1" or "rdmascope trigger".
  std::string host;
  std::string stream;  ///< Where it fired. Empty for an event from outside.
  Nanos from_ns = 0;   ///< The window that was asked for around it.
  Nanos to_ns = 0;
  std::string reason;  ///< In the words of whoever fired it. It may be empty.

  auto operator<=>(const Event&) const = default;
};

/// How a port was set up from some time on.
struct PortSettings {
  Nanos time_ns = 0;
  std::string host;
  std::string port;  ///< Schema::port_name().
  Settings settings;
};

/// What a file held beside its frames.
struct Contents {
  /// Each of the lists below stops growing here.
  static constexpr std::size_t kMostListed = 65536;

  std::vector<HostClock> clocks;  ///< One a host: the worst state that was noted. None in CSV.
  std::vector<Event> events;
  std::vector<PortSettings> settings;
  std::uint64_t streams = 0;
  std::uint64_t frames = 0;
  std::uint64_t values = 0;
  std::uint64_t lost = 0;  ///< Frames that the recorder missed, or that were in damaged blocks.
  Nanos first_ns = 0;      ///< 0 if there are no frames.
  Nanos last_ns = 0;
  bool complete = true;  ///< False if a part is damaged or gone.
  /// Sentences for the user, without the file's name: what is damaged, gone, skipped or assumed.
  std::vector<std::string> warnings;
};

/// Appends a file's events to those of others, up to Contents::kMostListed in all.
void add_events(std::vector<Event>& events, const Contents& contents);
/// By time. An event that several files hold is kept once.
void sort_events(std::vector<Event>& events);

}  // namespace rdmascope::capture
