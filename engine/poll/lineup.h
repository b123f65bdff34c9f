#pragma once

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

  explicit Lineup(std::shared_ptr<Context> context) : context_(std::move(context)) {}

  /// A copy, for any thread.
  [[nodiscard]] std::vector<Running> running() const;

  /// Ends the streams that are not named in `kept`, and starts `entrants`. Returns why any of those could not start.
  std::vector<std::string> change(const std::vector<std::string>& kept, std::vector<Entrant> entrants,
                                  std::optional<int> numa_node);

  /// Ends every stream, but leaves the rings for their last readers.
  void shut_down();

  /// The device was removed or replaced, so whatever is read next has counted from zero.
  void note_reset();

 private:
  struct Memory {
    Stream::Memories totals;
    std::map<std::string, std::uint64_t> next_seq;  ///< By stream name.
    Nanos saved_at = 0;
  };

  std::vector<Running> withdraw(const std::vector<std::string>& kept, Nanos patience);
  Running prepare(Entrant entrant);
  std::shared_ptr<Crew::Post> find_post(const Running& newcomer, const std::vector<Running>& fellows,
                                        std::optional<int> numa_node);

  std::shared_ptr<Context> context_;
  mutable std::mutex mutex_;
  std::vector<Running> running_;
  std::map<std::string, Memory> memories_;  ///< By offer.
};

}  // namespace rdmascope::poll
