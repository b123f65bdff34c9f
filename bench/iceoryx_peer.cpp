#include "bench/iceoryx_peer.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <cstdio>
#include <cstring>
#include <optional>

#include "engine/base/error.h"
#include "tests/support/child.h"

extern "C" {
#include <iceoryx_binding_c/log.h>
#include <iceoryx_binding_c/publisher.h>
#include <iceoryx_binding_c/runtime.h>
#include <iceoryx_binding_c/subscriber.h>
}

namespace rdmascope::bench {
namespace {

constexpr const char* kConfig = "[general]\nversion = 1\n[[segment]]\n[[segment.mempool]]\nsize = 576\ncount = 1024\n";

/// iceoryx's daemon. A host can have only one, so this fails rather than join somebody else's.
class Roudi {
 public:
  Roudi() {
    const Fd config(::memfd_create("roudi.toml", 0));
    const Fd output(::memfd_create("roudi.log", 0));
    (void)::dprintf(config.get(), "%s", kConfig);
    process_.emplace([&] {
      ::dup2(output.get(), STDOUT_FILENO);
      ::dup2(output.get(), STDERR_FILENO);
      const std::string path = "/proc/self/fd/" + std::to_string(config.get());
      ::execlp("iox-roudi", "iox-roudi", "--monitoring-mode", "off", "--config-file", path.c_str(), nullptr);
      return false;
    });
    std::array<char, 8192> text{};
    for (const Nanos deadline = monotonic_now() + 60 * kSecond; monotonic_now() < deadline; sleep_for(kMillisecond)) {
      const bool ended = process_->has_ended();
      if (::pread(output.get(), text.data(), text.size() - 1, 0) < 0 || ended) break;
      if (std::strstr(text.data(), "RouDi is ready") != nullptr) return;
    }
    throw Error(std::string("iox-roudi did not start; install iceoryx, and stop any that is running. ") + text.data());
  }
  ~Roudi() { process_->kill(SIGTERM); }

 private:
  std::optional<Child> process_;
};

}  // namespace

IceoryxPeer::IceoryxPeer() {
  // Made before iceoryx's own singleton, so that it outlives it: RouDi ends the clients that it still has.
  static const Roudi roudi;
  iox_set_loglevel(Iceoryx_LogLevel_Error);
  iox_runtime_init("rdmascope-bench");

  iox_pub_options_t publisher_options;
  iox_pub_options_init(&publisher_options);
  iox_pub_storage_t publisher_storage;
  publisher_ = iox_pub_init(&publisher_storage, "rdmascope", "bench", "frames", &publisher_options);
  iox_sub_options_t subscriber_options;
  iox_sub_options_init(&subscriber_options);
  iox_sub_storage_t subscriber_storage;
  subscriber_ = iox_sub_init(&subscriber_storage, "rdmascope", "bench", "frames", &subscriber_options);
  for (const Nanos deadline = monotonic_now() + 60 * kSecond; !iox_pub_has_subscribers(publisher_);) {
    if (monotonic_now() > deadline) throw Error("iceoryx did not connect its subscriber");
    sleep_for(kMillisecond);
  }
}

IceoryxPeer::~IceoryxPeer() {
  iox_sub_deinit(subscriber_);
  iox_pub_deinit(publisher_);
}

void IceoryxPeer::send(const Message& message) {
  void* chunk = nullptr;
  if (iox_pub_loan_chunk(publisher_, &chunk, sizeof message) != AllocationResult_SUCCESS) return;
  std::memcpy(chunk, &message, sizeof message);
  iox_pub_publish_chunk(publisher_, chunk);
}

bool IceoryxPeer::receive(Message& copy) {
  if (iox_sub_take_chunk(subscriber_, &held_) != ChunkReceiveResult_SUCCESS) return false;
  std::memcpy(&copy, held_, sizeof copy);
  return true;
}

void IceoryxPeer::settle() { iox_sub_release_chunk(subscriber_, held_); }

}  // namespace rdmascope::bench
