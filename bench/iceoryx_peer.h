#pragma once

#include "bench/ring_rig.h"

struct cpp2c_Publisher;
struct cpp2c_Subscriber;

namespace rdmascope::bench {

/// An iceoryx publisher and a polling subscriber, through its C binding.
class IceoryxPeer {
 public:
  /// The first one starts an iox-roudi, which is stopped at exit. Throws an Error if one is running already.
  IceoryxPeer();
  IceoryxPeer(const IceoryxPeer&) = delete;
  IceoryxPeer& operator=(const IceoryxPeer&) = delete;
  ~IceoryxPeer();

  void send(const Message& message);
  [[nodiscard]] bool receive(Message& copy);
  /// Gives back the chunk, once the clock has been stopped.
  void settle();

 private:
  cpp2c_Publisher* publisher_;
  cpp2c_Subscriber* subscriber_;
  const void* held_ = nullptr;
};

}  // namespace rdmascope::bench
