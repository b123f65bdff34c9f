#include "apps/cli/session.h"

#include <cerrno>
#include <limits>
#include <optional>

#include "apps/cli/settings.h"
#include "apps/cli/signals.h"
#include "engine/base/log.h"
#include "engine/poll/engine.h"
#include "engine/ring/files.h"
#include "engine/ring/writer.h"
#include "pmd/backends.h"

namespace rdmascope::cli {
namespace {

/// The first polling option that was given, or "". A config file is not one in itself: what it sets may be.
std::string first_polling_option(const Arguments& arguments) {
  for (const SharedOptions& shared : shared_options()) {
    if ((shared.group & (kSources | kPacing)) == 0) continue;
    for (const Option& option : shared.options) {
      if (option.name != "config" && arguments.has(option.name)) return "--" + std::string(option.name);
    }
  }
  return arguments.device_sections.empty() ? "" : "--config";
}

void wait_for_directory(const std::string& directory, std::optional<Nanos> duration) {
  const Nanos start = monotonic_now();
  const auto absent = [&] { return !ring::id_of(directory) && errno == ENOENT; };
  if (absent() || !ring::engine_running_in(directory)) log::info("waiting for an engine in " + directory);
  while (absent() && !stop_requested() && (!duration || monotonic_now() - start < *duration)) {
    sleep_for(100 * kMillisecond);
  }
}

}  // namespace

struct Session::State {
  std::optional<poll::Engine> engine;
  std::string directory;
  std::optional<ring::Feed> feed;
  Nanos ends_at = std::numeric_limits<Nanos>::max();
  bool outlives_engine = false;
  bool waits_for_engine = false;
};

Session::Session(const Arguments& arguments, Purpose purpose) : state_(std::make_unique<State>()) {
  catch_stop_signals();
  const std::optional<Nanos> duration = arguments.duration("duration");
  const std::string polling_option = first_polling_option(arguments);
  if (arguments.has_flag("ring") && (!polling_option.empty() || arguments.has("config"))) {
    throw UsageError((arguments.has("config") ? "--config" : polling_option) +
                     " cannot go with --ring: the engine that writes there decides what is polled. Give it to "
                     "'rdmascope run', or leave out --ring");
  }
  const std::string directory = !polling_option.empty() ? ""
                                : arguments.has("ring") ? *arguments.text("ring")
                                                        : ring::find_default_engine();
  state_->directory = directory;

  if (arguments.has(kWaitForEngineOption.name)) {
    if (directory.empty() || !arguments.has("ring"))
      throw UsageError("wait-for-engine", "", "--wait-for-engine needs --ring, and no option of polling");
    wait_for_directory(directory, duration);
    state_->feed.emplace(directory, selection_from(arguments), ring::Feed::Start::latest);
    state_->waits_for_engine = true;
    check([&] { selection_from(arguments).check_streams(state_->feed->available()); });
    outlive_engine();
  } else if (!directory.empty()) {
    const Selection selection = selection_from(arguments);
    state_->feed.emplace(directory, selection, ring::Feed::Start::latest);
    const std::vector<Schema> streams = state_->feed->available();
    if (streams.empty() && !state_->feed->engine_running()) {
      throw Error("there is no ring in " + directory + "; start an engine with 'rdmascope run --ring " + directory +
                  "'");
    }
    selection.check_streams(streams);
    // What an engine has left behind is read whole.
    if (!state_->feed->engine_running()) state_->feed.emplace(directory, selection, ring::Feed::Start::oldest);
  } else {
    plan::Request request = request_from(arguments);
    request.tiers = purpose == Purpose::watch;
    Backends backends = pmd::make_backends(source_options_from(arguments));
    const std::shared_ptr<const ring::Directory> rings = ring::Directory::make_private();
    state_->engine.emplace(std::move(backends), std::move(request), rings, stop_requested);
    state_->directory = rings->path();
    state_->feed.emplace(rings->path(), Selection{}, ring::Feed::Start::oldest);
  }
  if (duration) state_->ends_at = monotonic_now() + *duration;
}

Session::~Session() = default;

bool Session::pump(FrameSink& sink, Nanos timeout) {
  const Nanos left = state_->ends_at - monotonic_now();
  const bool over = left <= 0 || stop_requested();
  if (state_->feed->pump(sink, over ? 0 : std::min(timeout, left)) != 0 || over) return !over;
  if (state_->engine || state_->outlives_engine || state_->feed->engine_running()) return true;
  // Its last frames may have come since the look above.
  if (state_->feed->pump(sink, 0) != 0) return true;
  log::info("the engine has ended");
  return false;
}

void Session::check(const std::function<void()>& against_streams) const try {
  against_streams();
} catch (const Error& error) {
  if (!state_->waits_for_engine) throw;
  log::warn(error.what());
}

void Session::outlive_engine() { state_->outlives_engine = true; }
ring::Feed& Session::feed() { return *state_->feed; }
const std::string& Session::directory() const { return state_->directory; }
bool Session::polls_for_itself() const { return state_->engine.has_value(); }

}  // namespace rdmascope::cli
