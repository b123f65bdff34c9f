#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "engine/plan/budget.h"
#include "engine/plan/streams.h"
#include "engine/poll/context.h"
#include "engine/poll/trial.h"

namespace rdmascope::poll {

/// A stream at work.
struct Running {
  std::shared_ptr<const plan::StreamPlan> plan;
  std::shared_ptr<Stream> stream;
  std::shared_ptr<Crew::Post> post;
};

/// One device's running streams, and the totals of those that have ended, so that their successors go on from there.
/// One thread changes it.
class Lineup {
 public:
  struct Entrant {
    plan::StreamPlan plan;
    plan::Grant grant;
    Trial trial;
  };

  /// Once `cancelled` says so, a change neither waits for a poller nor starts a stream.
  Lineup(std::shared_ptr<Context> context, std::function<bool()> cancelled)
      : context_(std::move(context)), cancelled_(std::move(cancelled)) {}

  /// A copy, for any thread.
  [[nodiscard]] std::vector<Running> running() const;

  /// Ends the streams that are not named in `kept`, and starts `entrants`. Returns why any of those could not start.
  std::vector<std::string> change(const std::vector<std::string>& kept, std::vector<Entrant> entrants,
                                  std::optional<int> numa_node);

  /// Ends every stream, but leaves the rings for their last readers.
  void shut_down();
  /// For any thread, at exit: also those that are just starting or ending, since their own thread may be held up.
  void mark_rings_stopped() const;

  /// The device was removed or replaced, so whatever is read next has counted from zero.
  void note_reset();
  /// Keeps what a trial's reads learnt, and no later read will tell, for the offer's next stream.
  void learn(const std::string& offer_key, const Trial& trial);

  /// Takes over the totals of the ended streams that their pollers have let go of. True if there were any.
  bool remember_leavers();

 private:
  struct Memory {
    Stream::Memories totals;
    std::map<std::string, std::uint64_t> next_seq;  ///< By stream name.
    Nanos saved_at = 0;
    bool lasts = false;  ///< A port's source may serve again after any time. QP sets come and go without end.
  };

  /// A stream that has ended. Its totals are its poller's until that lets go, which a read can put off without limit.
  struct Leaver {
    Running running;
    bool reset = false;
  };

  std::vector<Running> withdraw(const std::vector<std::string>& kept);
  void await_leavers(const std::vector<Running>& streams) const;
  Running prepare(Entrant entrant);
  std::shared_ptr<Crew::Post> find_post(const Running& newcomer, const std::vector<Running>& fellows,
                                        std::optional<int> numa_node);

  std::shared_ptr<Context> context_;
  std::function<bool()> cancelled_;
  NameHolders::Token token_ = std::make_shared<char>();
  mutable std::mutex mutex_;
  std::vector<Running> running_;
  std::vector<std::weak_ptr<Stream>> with_rings_;
  std::vector<Leaver> leavers_;
  std::map<std::string, Memory> memories_;  ///< By offer.
};

}  // namespace rdmascope::poll
