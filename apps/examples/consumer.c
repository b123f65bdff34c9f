/*
 * Prints how fast a port is receiving, frame by frame, until the engine ends.
 *
 *   cc consumer.c -o consumer $(pkg-config --cflags --libs rdmascope)
 *   ./consumer [RING-DIRECTORY [LINES]]
 */
#include <errno.h>
#include <inttypes.h>
#include <rdmascope.h>
#include <stdio.h>
#include <stdlib.h>

/* Attaches to the first stream that counts received bytes. */
static int attach(const char* directory, rdmascope_reader** reader) {
  rdmascope_list* list;
  const rdmascope_stream* stream;
  int result = rdmascope_list_open(directory, &list);
  if (result < 0) return result;
  size_t index = 0;
  while ((stream = rdmascope_list_get(list, index)) && !rdmascope_find_role(stream, "rx_bytes")) index++;
  result = stream ? rdmascope_open(directory, stream->name, 0, reader) : -ENOENT;
  rdmascope_list_close(list);
  return result;
}

/* Reads one ring until it ends or `lines` runs out. */
static int print_rates(rdmascope_reader* reader, long* lines) {
  const rdmascope_stream* stream = rdmascope_get_stream(reader);
  const rdmascope_role* role = rdmascope_find_role(stream, "rx_bytes");
  if (!role) return -ENOENT;
  const int64_t refresh_ns = stream->counters[role->counters[0]]->refresh_ns;
  uint64_t values[stream->counter_count], last_total = 0, lost = 0;
  uint8_t flags[stream->counter_count];
  int64_t last_ns = 0;

  while (*lines != 0) {
    rdmascope_frame frame;
    const int result = rdmascope_next(reader, &frame, values, flags);
    if (result < 0) return result;
    if (result == 0) {
      rdmascope_wait(reader, RDMASCOPE_FOREVER, RDMASCOPE_SLEEP); /* If the ring ends, the next read says so. */
      continue;
    }

    lost += frame.lost;
    if (rdmascope_role_flags(role, flags) != 0) last_ns = 0; /* A flagged value gives no rate. */
    /* Nor does an interval whose end is blurred, by a stale value or by a read that was interrupted. */
    if (frame.time_ns - last_ns <= 10 * (refresh_ns + frame.read_ns)) continue;
    const uint64_t total = rdmascope_role_value(role, values);
    if (last_ns != 0) {
      const double bytes = (double)(total - last_total);
      printf("%s%s frame %" PRIu64 ": %.3f Gb/s in, %" PRIu64 " frames lost\n", stream->name,
             stream->simulated ? " (simulated)" : "", frame.seq, 8 * bytes / (double)(frame.time_ns - last_ns), lost);
      fflush(stdout);
      --*lines;
    }
    last_total = total;
    last_ns = rdmascope_role_flags(role, flags) == 0 ? frame.time_ns : 0;
  }
  return 0;
}

int main(int argc, char** argv) {
  long lines = argc > 2 ? strtol(argv[2], NULL, 10) : -1;
  rdmascope_reader* reader = NULL;
  int result = attach(argc > 1 ? argv[1] : NULL, &reader);
  for (int attached = result == 0; attached;) {
    result = print_rates(reader, &lines);
    const int ended = result == -ESTALE || result == -EPIPE || result == -EIO;
    attached = ended && rdmascope_follow(reader, 1000000000) == 1; /* A second, for a new ring to appear. */
    if (attached) fprintf(stderr, "consumer: the stream restarted\n");
  }
  if (result < 0) fprintf(stderr, "consumer: %s\n", *rdmascope_error() ? rdmascope_error() : "there is no stream");
  rdmascope_close(reader);
  return result < 0 && result != -EPIPE;
}
