#pragma once

#include <deque>
#include <map>
#include <memory>
#include <unordered_map>

#include "engine/model/frame_sink.h"
#include "engine/model/roles.h"
#include "engine/owners/streams.h"
#include "engine/owners/usage.h"

namespace rdmascope::owners {

/// The reading end: keeps the last minutes of owners' streams and of QP sets, and says who used a port when. It passes
/// over every other stream.
class Ledger final : public FrameSink {
 public:
  using PortKey = std::pair<std::string, std::string>;  ///< The host, and Schema::port_name().

  /// One frame of a port's own stream.
  struct Moment {
    Nanos time_ns = 0;
    Nanos read_until_ns = 0;  ///< Every QP had been read since then.
  };

  void begin_stream(StreamId id, const Schema& schema) override;
  void frames(StreamId id, const FrameBlock& block) override;
  void end_stream(StreamId id) override;

  /// Those whose owners are being published.
  [[nodiscard]] std::vector<PortKey> ports() const;
  /// Live: the newest frame that the processes' streams are sure to have reached too. None until all QPs are listed.
  [[nodiscard]] std::optional<Moment> latest(const PortKey& port) const;
  /// From the last frame at or before `from`, else the first, to the last at or before `to`.
  [[nodiscard]] std::optional<Usage> between(const PortKey& port, Nanos from, Nanos to) const;
  /// Keeps what between() needs to start at `time` or earlier, however long ago that becomes.
  void pin(Nanos time) { pinned_ns_ = time; }

  /// The owners in the shortest time that holds an episode, grouped as Grouping::any. The answer stays empty until the
  /// frames after the episode have come, or flush() is called. Null if the port has no owners' streams.
  [[nodiscard]] std::shared_ptr<const std::optional<Usage>> ask(const PortKey& port, Nanos start, Nanos end);
  /// Answers with what there is, and forgets everything.
  void flush();

 private:
  struct Sample {
    Nanos time_ns = 0;
    std::vector<std::uint64_t> values;
    std::array<bool, 2> counted{};  ///< Whether it has the packets sent, and received.
  };
  /// One stream, through the files of a rotation. A frame that changes nothing is not kept.
  struct Account {
    StreamKind kind = StreamKind::other;  ///< `other` for a QP set.
    Process process;
    std::vector<RoleSum> errors;  ///< A set's values.
    std::deque<Sample> samples;
    Nanos seen_ns = 0;
    std::uint64_t breaks = 0;  ///< Frames in which the port's packets were flagged; kept as one more value.
    std::size_t streams = 0;   ///< How many are open.

    [[nodiscard]] const Sample* at(Nanos time) const;
  };
  struct Question {
    Nanos start_ns;
    Nanos end_ns;
    std::weak_ptr<std::optional<Usage>> answer;
  };
  struct Port {
    Usage blank;
    std::map<std::string, Account> accounts;
    const Account* own = nullptr;  ///< The latest of the port's own.
    std::deque<Question> questions;
    Nanos forget_at_ns = 0;
  };
  struct Stream {
    Port* port;
    Account* account;
  };

  static void add_frame(Account& account, const FrameBlock& block, std::size_t frame);
  static void add_shares(const Port& port, Usage& usage);
  [[nodiscard]] static std::optional<Usage> usage_of(const Port& port, Nanos from, Nanos to);
  static void answer(Port& port, Nanos complete_until);
  void forget(Port& port, Nanos now) const;

  std::map<PortKey, Port> ports_;
  std::unordered_map<StreamId, Stream> streams_;
  std::optional<Nanos> pinned_ns_;
};

}  // namespace rdmascope::owners
