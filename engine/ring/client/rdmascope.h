/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef RDMASCOPE_H
#define RDMASCOPE_H

/*
 * librdmascope: reads the frames that `rdmascope run` publishes. Build with `pkg-config --cflags --libs rdmascope`.
 *
 * A function that fails returns a negative errno, and rdmascope_error() says why. A reader belongs to one thread at a
 * time; open one for each thread. Reading allocates nothing, and nothing that a reader does can hold up the engine.
 *
 * The ABI only grows. Structures that the library owns gain members at their end: reach them through the pointers
 * given, and compare `size` with the offset of a member that is newer than the library you need. Structures that you
 * own keep their size, and their reserved members read as zero until they get a meaning. Enumerations gain values.
 */

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/** The version of the library that is loaded, such as "0.1.0". */
const char* rdmascope_version(void);

/** This thread's last failure, in a sentence. Valid until its next failure. */
const char* rdmascope_error(void);

/* Streams and their counters. No string is NULL: what is unknown is "". */

enum rdmascope_unit {
  RDMASCOPE_UNIT_UNKNOWN,
  RDMASCOPE_UNIT_EVENTS,
  RDMASCOPE_UNIT_BYTES,
  RDMASCOPE_UNIT_PACKETS,
  RDMASCOPE_UNIT_SECONDS,
  RDMASCOPE_UNIT_TICKS,
  RDMASCOPE_UNIT_PERCENT,
  RDMASCOPE_UNIT_FLOWS
};

/** How the hardware counts. Whichever it is, a frame holds a 64-bit total that never falls, or a gauge's reading. */
enum rdmascope_behaviour { RDMASCOPE_WRAPS, RDMASCOPE_SATURATES, RDMASCOPE_CLEARS_ON_READ, RDMASCOPE_GAUGE };

enum rdmascope_link_layer { RDMASCOPE_LINK_UNKNOWN, RDMASCOPE_LINK_INFINIBAND, RDMASCOPE_LINK_ETHERNET };

typedef struct rdmascope_counter {
  size_t size;
  const char* name; /**< The kernel's, where it has one. */
  const char* role; /**< The role that it is, or is a part of. */
  const char* help;
  int64_t refresh_ns;  /**< How old a value may be. A rate over a shorter time is meaningless. */
  uint32_t multiplier; /**< A value times `multiplier` over `divisor` is in `unit`. */
  uint32_t divisor;
  uint32_t unit;      /**< enum rdmascope_unit */
  uint32_t behaviour; /**< enum rdmascope_behaviour */
  uint32_t bits;      /**< Its width where it is read. */
  int32_t priority;   /**< The Ethernet priority that it counts, or -1. */
} rdmascope_counter;

/** A vendor-neutral quantity, such as "rx_bytes": the sum of one or more counters. */
typedef struct rdmascope_role {
  size_t size;
  const char* name;
  const uint32_t* counters; /**< Indexes into a frame's values. */
  uint32_t counter_count;
  uint32_t multiplier;
  uint32_t divisor;
  uint32_t unit;
} rdmascope_role;

/** One port, read through one source at one period. */
typedef struct rdmascope_stream {
  size_t size;
  const char* name; /**< DEVICE/PORT/SOURCE, such as "mlx5_0/1/sysfs". */
  const char* host;
  const char* device;
  const char* driver;
  const char* source;
  const char* label;           /**< Not "" if it counts only a part of the port's traffic, such as one QP set. */
  const char* const* aliases;  /**< The device's netdevs and PCI addresses, ended by NULL. */
  const char* const* metadata; /**< Key, value, key, value and so on, ended by NULL. */
  const rdmascope_counter* const* counters; /**< In the order of a frame's values. */
  const rdmascope_role* const* roles;
  uint32_t counter_count;
  uint32_t role_count;
  int64_t port;      /**< -1 for device-wide counters. */
  uint64_t rate_bps; /**< 0 if unknown. */
  int64_t period_ns;
  int64_t read_cost_ns;
  int32_t lid;         /**< The node that is asked by MAD, or -1. */
  uint32_t link_layer; /**< enum rdmascope_link_layer */
  uint32_t simulated;  /**< 1 if no real device counted this. */
  uint32_t pma_view;   /**< 1 if its frames carry the PMA view. */
} rdmascope_stream;

/** The index of a counter's value in a frame, or -ENOENT. */
int rdmascope_find_counter(const rdmascope_stream* stream, const char* name);

/** NULL if the stream has no such role, or only some of its summands. */
const rdmascope_role* rdmascope_find_role(const rdmascope_stream* stream, const char* name);

/**
 * A role's value in one frame, in the role's unit as `dump` gives it: bytes, packets or events on every NIC. A time is
 * in nanoseconds. It is rounded down, and modulo 2^64. New in RDMASCOPE_1.1.
 */
uint64_t rdmascope_role_value(const rdmascope_role* role, const uint64_t* values);

/** The same in the hardware's unit, which differs from NIC to NIC: on mlx5, "rx_bytes" may count 4-byte words. */
uint64_t rdmascope_role_total(const rdmascope_role* role, const uint64_t* values);

/** The union of the flags of a role's counters in one frame. */
uint8_t rdmascope_role_flags(const rdmascope_role* role, const uint8_t* flags);

/* Listing. A NULL `directory` means the default engine's: /run/rdmascope, else /dev/shm/rdmascope-UID. */

typedef struct rdmascope_list rdmascope_list;

/** Takes a snapshot of the streams, sorted by name, and returns their number. Skips a damaged file among good ones. */
int rdmascope_list_open(const char* directory, rdmascope_list** list);

/** NULL past the last. Valid until the list is closed. */
const rdmascope_stream* rdmascope_list_get(const rdmascope_list* list, size_t index);

/** Accepts NULL. */
void rdmascope_list_close(rdmascope_list* list);

/* Attaching */

typedef struct rdmascope_reader rdmascope_reader;

/** Start at the oldest frame that the ring holds, not at the newest. */
#define RDMASCOPE_FROM_OLDEST 0x1u
/**
 * Install no SIGBUS handler, and take the signal if someone truncates the ring's file. Without this option the first
 * reader installs one for the process, which passes every fault outside a ring on to the handler that it found.
 */
#define RDMASCOPE_NO_SIGBUS_HANDLER 0x2u

/** Returns 0; -ENOENT if there is no such engine or stream; -EACCES; -EPROTO if it cannot understand the file. */
int rdmascope_open(const char* directory, const char* stream, unsigned options, rdmascope_reader** reader);

/** Accepts NULL. */
void rdmascope_close(rdmascope_reader* reader);

/** Valid, with all that it points to, until the reader is closed or rdmascope_follow() returns 1. */
const rdmascope_stream* rdmascope_get_stream(const rdmascope_reader* reader);

/*
 * Reading. `values` and `flags` each have room for `counter_count` entries a frame, or are NULL if not wanted. What
 * they hold beyond the frames returned is unspecified. Once every frame has been read, these calls can fail with:
 *
 *   -ESTALE  The engine restarted or the stream's counters changed, and a new ring has taken this one's place.
 *   -EPIPE   The writer has stopped or was killed.
 *   -EIO     Someone truncated or overwrote the file.
 *
 * After any of the three, rdmascope_follow() moves to the new ring, if and when there is one. To stay free of system
 * calls, all but rdmascope_wait() take up to 20 ms to notice them.
 */

#define RDMASCOPE_SATURATED 0x1u /**< Stuck at its maximum: a lower bound, with an unknown rate. */
#define RDMASCOPE_RESET 0x2u     /**< It restarted since the last frame; counts may have been lost. */
#define RDMASCOPE_MISSING 0x4u   /**< The read failed. The value is the last good total: treat it as null. */
#define RDMASCOPE_UNCERTAIN 0x8u /**< The increase is implausible, or the gap could have hidden a wrap. */

typedef struct rdmascope_frame {
  uint64_t seq;
  int64_t time_ns; /**< Unix time at the start of the read. */
  int64_t read_ns; /**< How long the read took. */
  uint64_t lost;   /**< Frames that were published just before this one and that this reader missed. */
  uint32_t missed; /**< Deadlines that the poller skipped just before this frame. */
  uint32_t flags;  /**< The union of its values' flags. */
  uint64_t reserved[3];
} rdmascope_frame;

#define RDMASCOPE_PMA_FIELDS 18

/** InfiniBand's PortCounters, from SymbolErrorCounter to PortXmitWait. */
typedef struct rdmascope_pma {
  uint32_t values[RDMASCOPE_PMA_FIELDS];
  uint32_t known; /**< Bit i is clear if field i is null. */
} rdmascope_pma;

/** As perfquery prints it. NULL past the last. */
const char* rdmascope_pma_name(size_t field);

/** Copies the next frame. Returns 1, or 0 if there is none yet. */
int rdmascope_next(rdmascope_reader* reader, rdmascope_frame* frame, uint64_t* values, uint8_t* flags);

/** Copies the next `max` frames at most, a row of `values` and `flags` each. Returns their number. */
int rdmascope_burst(rdmascope_reader* reader, rdmascope_frame* frames, uint64_t* values, uint8_t* flags, size_t max);

/** The same, with each frame's PMA view. Every field is null unless the stream has `pma_view`. */
int rdmascope_burst_pma(rdmascope_reader* reader, rdmascope_frame* frames, uint64_t* values, uint8_t* flags,
                        rdmascope_pma* pma, size_t max);

/**
 * Copies the newest frame, without changing which is next. Returns 1, or 0 if there is none yet. It fails as above as
 * soon as the ring has ended, so that an old value is never taken for a current one.
 */
int rdmascope_latest(rdmascope_reader* reader, rdmascope_frame* frame, uint64_t* values, uint8_t* flags);

#define RDMASCOPE_SLEEP 0u /**< Looks about four times a period, and at most 20,000 times a second. */
#define RDMASCOPE_SPIN 1u  /**< Takes a whole core, for the least delay. Sleeps while the writer is stalled. */
#define RDMASCOPE_FOREVER INT64_MAX

/** Returns 1 once there is a frame to read, 0 after `timeout_ns`, or -EINTR if a signal ended a sleep. */
int rdmascope_wait(rdmascope_reader* reader, int64_t timeout_ns, unsigned how);

/**
 * Moves to the first frame of the ring that has replaced this one, and returns 1. Its counters may differ, so look
 * them up and size your buffers again, and take no difference across the move. Returns 0 if there is no such ring
 * within `timeout_ns`, or -EINTR.
 */
int rdmascope_follow(rdmascope_reader* reader, int64_t timeout_ns);

/**
 * For each counter, the part of its total that was counted before its last reset: the total less this, modulo 2^64, is
 * the count since. May be ahead of the frames read.
 */
void rdmascope_get_origins(const rdmascope_reader* reader, uint64_t* origins);

/* The writer */

enum rdmascope_state {
  RDMASCOPE_LIVE,
  RDMASCOPE_STALLED, /**< Its process exists, but has published nothing for four periods and for half a second. */
  RDMASCOPE_STOPPED, /**< It ended cleanly. */
  RDMASCOPE_KILLED   /**< Its process ended without saying so. */
};

typedef struct rdmascope_writer {
  uint32_t state; /**< enum rdmascope_state */
  int32_t pid;    /**< In the engine's own PID namespace. */
  int32_t cpu;    /**< Where its poller is pinned, or -1. */
  uint32_t padding;
  uint64_t published; /**< The sequence number of its next frame. */
  uint64_t missed_deadlines;
  uint64_t capacity;      /**< How many frames the ring keeps. */
  int64_t age_ns;         /**< Since its last frame. */
  int64_t clock_ahead_ns; /**< How far its timestamps are ahead of a host clock that was stepped back. */
  int64_t period_ns;      /**< In force now: on a NIC with firmware it follows the cost of a read. */
  int64_t read_cost_ns;
  uint64_t reserved[7];
} rdmascope_writer;

/** Returns 0, or -EIO if the file is damaged. Makes system calls. */
int rdmascope_get_writer(rdmascope_reader* reader, rdmascope_writer* writer);

#ifdef __cplusplus
}
#endif

#endif /* RDMASCOPE_H */
