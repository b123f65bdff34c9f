/* What a program built against this version's rdmascope.h relies on, on a 64-bit machine. It compiles for as long as
   all of it holds. A struct that begins with its size may grow, and reserved words may be given a use. */
#include <rdmascope.h>

#define SAME_TYPE(expression, ...) __builtin_types_compatible_p(__typeof__(expression), __VA_ARGS__)
#define SIZE(type, bytes) _Static_assert(sizeof(type) == (bytes), #type)
#define FIELD(type, name, offset, its_type) \
  _Static_assert(offsetof(type, name) == (offset) && SAME_TYPE(((type*)0)->name, its_type), #type "." #name)
#define CONSTANT(name, value) _Static_assert((name) == (value), #name)
#define FUNCTION(name, result, ...) _Static_assert(SAME_TYPE(name, result(__VA_ARGS__)), #name)

FIELD(rdmascope_counter, size, 0, size_t);
FIELD(rdmascope_counter, name, 8, const char*);
FIELD(rdmascope_counter, role, 16, const char*);
FIELD(rdmascope_counter, help, 24, const char*);
FIELD(rdmascope_counter, refresh_ns, 32, int64_t);
FIELD(rdmascope_counter, multiplier, 40, uint32_t);
FIELD(rdmascope_counter, divisor, 44, uint32_t);
FIELD(rdmascope_counter, unit, 48, uint32_t);
FIELD(rdmascope_counter, behaviour, 52, uint32_t);
FIELD(rdmascope_counter, bits, 56, uint32_t);
FIELD(rdmascope_counter, priority, 60, int32_t);

FIELD(rdmascope_role, size, 0, size_t);
FIELD(rdmascope_role, name, 8, const char*);
FIELD(rdmascope_role, counters, 16, const uint32_t*);
FIELD(rdmascope_role, counter_count, 24, uint32_t);
FIELD(rdmascope_role, multiplier, 28, uint32_t);
FIELD(rdmascope_role, divisor, 32, uint32_t);
FIELD(rdmascope_role, unit, 36, uint32_t);

FIELD(rdmascope_stream, size, 0, size_t);
FIELD(rdmascope_stream, name, 8, const char*);
FIELD(rdmascope_stream, host, 16, const char*);
FIELD(rdmascope_stream, device, 24, const char*);
FIELD(rdmascope_stream, driver, 32, const char*);
FIELD(rdmascope_stream, source, 40, const char*);
FIELD(rdmascope_stream, label, 48, const char*);
FIELD(rdmascope_stream, aliases, 56, const char* const*);
FIELD(rdmascope_stream, metadata, 64, const char* const*);
FIELD(rdmascope_stream, counters, 72, const rdmascope_counter* const*);
FIELD(rdmascope_stream, roles, 80, const rdmascope_role* const*);
FIELD(rdmascope_stream, counter_count, 88, uint32_t);
FIELD(rdmascope_stream, role_count, 92, uint32_t);
FIELD(rdmascope_stream, port, 96, int64_t);
FIELD(rdmascope_stream, rate_bps, 104, uint64_t);
FIELD(rdmascope_stream, period_ns, 112, int64_t);
FIELD(rdmascope_stream, read_cost_ns, 120, int64_t);
FIELD(rdmascope_stream, lid, 128, int32_t);
FIELD(rdmascope_stream, link_layer, 132, uint32_t);
FIELD(rdmascope_stream, simulated, 136, uint32_t);
FIELD(rdmascope_stream, pma_view, 140, uint32_t);

SIZE(rdmascope_frame, 64);
FIELD(rdmascope_frame, seq, 0, uint64_t);
FIELD(rdmascope_frame, time_ns, 8, int64_t);
FIELD(rdmascope_frame, read_ns, 16, int64_t);
FIELD(rdmascope_frame, lost, 24, uint64_t);
FIELD(rdmascope_frame, missed, 32, uint32_t);
FIELD(rdmascope_frame, flags, 36, uint32_t);

SIZE(rdmascope_pma, 76);
FIELD(rdmascope_pma, values, 0, uint32_t[18]);
FIELD(rdmascope_pma, known, 72, uint32_t);

SIZE(rdmascope_writer, 128);
FIELD(rdmascope_writer, state, 0, uint32_t);
FIELD(rdmascope_writer, pid, 4, int32_t);
FIELD(rdmascope_writer, cpu, 8, int32_t);
FIELD(rdmascope_writer, published, 16, uint64_t);
FIELD(rdmascope_writer, missed_deadlines, 24, uint64_t);
FIELD(rdmascope_writer, capacity, 32, uint64_t);
FIELD(rdmascope_writer, age_ns, 40, int64_t);
FIELD(rdmascope_writer, clock_ahead_ns, 48, int64_t);

CONSTANT(RDMASCOPE_UNIT_UNKNOWN, 0);
CONSTANT(RDMASCOPE_UNIT_EVENTS, 1);
CONSTANT(RDMASCOPE_UNIT_BYTES, 2);
CONSTANT(RDMASCOPE_UNIT_PACKETS, 3);
CONSTANT(RDMASCOPE_UNIT_SECONDS, 4);
CONSTANT(RDMASCOPE_UNIT_TICKS, 5);
CONSTANT(RDMASCOPE_UNIT_PERCENT, 6);
CONSTANT(RDMASCOPE_UNIT_FLOWS, 7);
CONSTANT(RDMASCOPE_WRAPS, 0);
CONSTANT(RDMASCOPE_SATURATES, 1);
CONSTANT(RDMASCOPE_CLEARS_ON_READ, 2);
CONSTANT(RDMASCOPE_GAUGE, 3);
CONSTANT(RDMASCOPE_LINK_UNKNOWN, 0);
CONSTANT(RDMASCOPE_LINK_INFINIBAND, 1);
CONSTANT(RDMASCOPE_LINK_ETHERNET, 2);
CONSTANT(RDMASCOPE_FROM_OLDEST, 1);
CONSTANT(RDMASCOPE_NO_SIGBUS_HANDLER, 2);
CONSTANT(RDMASCOPE_SATURATED, 1);
CONSTANT(RDMASCOPE_RESET, 2);
CONSTANT(RDMASCOPE_MISSING, 4);
CONSTANT(RDMASCOPE_UNCERTAIN, 8);
CONSTANT(RDMASCOPE_PMA_FIELDS, 18);
CONSTANT(RDMASCOPE_SLEEP, 0);
CONSTANT(RDMASCOPE_SPIN, 1);
CONSTANT(RDMASCOPE_FOREVER, 9223372036854775807);
CONSTANT(RDMASCOPE_LIVE, 0);
CONSTANT(RDMASCOPE_STALLED, 1);
CONSTANT(RDMASCOPE_STOPPED, 2);
CONSTANT(RDMASCOPE_KILLED, 3);

FUNCTION(rdmascope_version, const char*, void);
FUNCTION(rdmascope_error, const char*, void);
FUNCTION(rdmascope_find_counter, int, const rdmascope_stream*, const char*);
FUNCTION(rdmascope_find_role, const rdmascope_role*, const rdmascope_stream*, const char*);
FUNCTION(rdmascope_role_total, uint64_t, const rdmascope_role*, const uint64_t*);
FUNCTION(rdmascope_role_flags, uint8_t, const rdmascope_role*, const uint8_t*);
FUNCTION(rdmascope_list_open, int, const char*, rdmascope_list**);
FUNCTION(rdmascope_list_get, const rdmascope_stream*, const rdmascope_list*, size_t);
FUNCTION(rdmascope_list_close, void, rdmascope_list*);
FUNCTION(rdmascope_open, int, const char*, const char*, unsigned, rdmascope_reader**);
FUNCTION(rdmascope_close, void, rdmascope_reader*);
FUNCTION(rdmascope_get_stream, const rdmascope_stream*, const rdmascope_reader*);
FUNCTION(rdmascope_pma_name, const char*, size_t);
FUNCTION(rdmascope_next, int, rdmascope_reader*, rdmascope_frame*, uint64_t*, uint8_t*);
FUNCTION(rdmascope_burst, int, rdmascope_reader*, rdmascope_frame*, uint64_t*, uint8_t*, size_t);
FUNCTION(rdmascope_burst_pma, int, rdmascope_reader*, rdmascope_frame*, uint64_t*, uint8_t*, rdmascope_pma*, size_t);
FUNCTION(rdmascope_latest, int, rdmascope_reader*, rdmascope_frame*, uint64_t*, uint8_t*);
FUNCTION(rdmascope_wait, int, rdmascope_reader*, int64_t, unsigned);
FUNCTION(rdmascope_follow, int, rdmascope_reader*, int64_t);
FUNCTION(rdmascope_get_origins, void, const rdmascope_reader*, uint64_t*);
FUNCTION(rdmascope_get_writer, int, rdmascope_reader*, rdmascope_writer*);
