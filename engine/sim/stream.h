#pragma once

#include <string>
#include <vector>

#include "engine/model/frame_sink.h"
#include "engine/sim/nic.h"
#include "engine/sim/random.h"

namespace rdmascope::sim {

/// What an engine would publish for one simulated port.
class Stream {
 public:
  struct Name {
    std::string host;
    std::string device;
    StreamId id = 0;
  };

  /// Begins the stream. `random` gives the counters a past.
  Stream(const Settings& settings, const Name& name, Nic nic, Random& random, FrameSink& sink);

  void read(Nanos unix_ns, const Tally& tally);
  void finish();

 private:
  void flush();

  FrameSink& sink_;
  StreamId id_;
  std::vector<NicCounter> counters_;
  std::uint64_t seq_ = 0;
  std::array<std::uint64_t, kQuantities> past_{};
  std::vector<FrameHeader> headers_;
  std::vector<std::uint64_t> values_;
  std::vector<Flags> flags_;
};

}  // namespace rdmascope::sim
