#pragma once

#include <rte_eal.h>
#include <rte_mempool.h>
#include <rte_ring.h>
#include <rte_ring_peek_zc.h>
#include <sched.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <memory>

#include "bench/ring_rig.h"
#include "engine/base/error.h"

/// The ways of sending a Message through an rte_ring with one producer and one consumer.
namespace rdmascope::bench {

class RteRing {
 protected:
  RteRing(unsigned element_bytes, unsigned slots) {
    constexpr std::size_t kAlignment = 128;
    const std::size_t bytes = ring::layout::round_up(rte_ring_get_memsize_elem(element_bytes, slots), kAlignment);
    memory_.reset(static_cast<rte_ring*>(std::aligned_alloc(kAlignment, bytes)));
    if (rte_ring_init(ring(), "bench", slots, RING_F_SP_ENQ | RING_F_SC_DEQ) != 0) throw Error("rte_ring_init failed");
  }
  [[nodiscard]] rte_ring* ring() const { return memory_.get(); }

  static constexpr unsigned kMessages = 1024;

 private:
  std::unique_ptr<rte_ring, decltype(&std::free)> memory_{nullptr, std::free};
};

/// The message is the element.
class RteWhole : RteRing {
 public:
  RteWhole() : RteRing(sizeof(Message), kMessages) {}
  void send(const Message& message) {
    rte_ring_sp_enqueue_elem(ring(), const_cast<Message*>(&message), sizeof message);
  }
  [[nodiscard]] bool receive(Message& copy) { return rte_ring_sc_dequeue_elem(ring(), &copy, sizeof copy) == 0; }
};

/// A bulk of 16-byte elements, which have a copy loop of their own.
class RteBulk : RteRing {
 public:
  RteBulk() : RteRing(kElement, 32 * kMessages) {}
  void send(const Message& message) { rte_ring_sp_enqueue_bulk_elem(ring(), &message, kElement, kCount, nullptr); }
  [[nodiscard]] bool receive(Message& copy) {
    return rte_ring_sc_dequeue_bulk_elem(ring(), &copy, kElement, kCount, nullptr) != 0;
  }

 private:
  static constexpr unsigned kElement = 16;
  static constexpr unsigned kCount = sizeof(Message) / kElement;
};

/// The C library's memcpy, straight into and out of the ring. Elements are whole cache lines.
class RteZeroCopy : RteRing {
 public:
  RteZeroCopy() : RteRing(kElement, kMessages) {}
  void send(const Message& message) {
    rte_ring_zc_data place;
    if (rte_ring_enqueue_zc_bulk_elem_start(ring(), kElement, 1, &place, nullptr) == 0) return;
    std::memcpy(place.ptr1, &message, size_);
    rte_ring_enqueue_zc_elem_finish(ring(), 1);
  }
  [[nodiscard]] bool receive(Message& copy) {
    rte_ring_zc_data place;
    if (rte_ring_dequeue_zc_bulk_elem_start(ring(), kElement, 1, &place, nullptr) == 0) return false;
    std::memcpy(&copy, place.ptr1, size_);
    rte_ring_dequeue_zc_elem_finish(ring(), 1);
    return true;
  }

 private:
  static constexpr unsigned kElement = ring::layout::round_up(sizeof(Message), RTE_CACHE_LINE_SIZE);
  volatile std::size_t size_ = sizeof(Message);  ///< Unknown to the compiler, whose own copy is slower.
};

/// Pointers into a mempool. Buffers are taken before the clock starts, and given back after it stops.
class RtePointers : RteRing {
 public:
  RtePointers() : RteRing(sizeof(void*), kMessages) {}
  void prepare() {
    if (rte_mempool_generic_get(pool(), &next_, 1, nullptr) != 0) throw Error("the mempool is empty");
  }
  void send(const Message& message) {
    std::memcpy(next_, &message, size_);
    rte_ring_sp_enqueue(ring(), next_);
  }
  [[nodiscard]] bool receive(Message& copy) {
    if (rte_ring_sc_dequeue(ring(), &held_) != 0) return false;
    std::memcpy(&copy, held_, size_);
    return true;
  }
  void settle() { rte_mempool_generic_put(pool(), &held_, 1, nullptr); }

 private:
  static rte_mempool* make_pool() {
    std::array arguments{"bench", "--no-huge", "--no-pci", "--no-shconf", "--no-telemetry", "--log-level=1"};
    cpu_set_t cpus;  // EAL pins its caller.
    ::sched_getaffinity(0, sizeof cpus, &cpus);
    const int taken = rte_eal_init(arguments.size(), const_cast<char**>(arguments.data()));
    ::sched_setaffinity(0, sizeof cpus, &cpus);
    rte_mempool* pool =
        taken < 0 ? nullptr
                  : rte_mempool_create("bench", kMessages - 1, sizeof(Message), 0, 0, nullptr, nullptr, nullptr,
                                       nullptr, SOCKET_ID_ANY, RTE_MEMPOOL_F_SP_PUT | RTE_MEMPOOL_F_SC_GET);
    if (pool == nullptr) throw Error("cannot make a mempool");
    return pool;
  }
  [[nodiscard]] rte_mempool* pool() const { return pool_; }

  rte_mempool* pool_ = make_pool();
  volatile std::size_t size_ = sizeof(Message);
  alignas(128) void* next_ = nullptr;
  alignas(128) void* held_ = nullptr;
};

}  // namespace rdmascope::bench
