/* The protocol of engine/ring/writer.cpp and reader.cpp, under the memory model of C++.

   The writer only stores and a reader only loads, which makes that model small. The writer runs first, and leaves the
   history of each word. A load may then return any store of that history, however old or new, unless the reader has
   seen a later one of the same word or has acquired a later one. That covers every reordering of stores and of loads
   that C++ allows, every interleaving, and a writer that is stopped or killed anywhere. */

#define SLOTS 3
#define FRAMES 7 /* The first slot is overwritten twice. */
#define CAPACITY (SLOTS - 1)

/* The words of the file. Two stand for all of a frame's payload. */
#define HEAD 0
#define STOPPED 1
#define STAMP(seq) (2 + (seq) % SLOTS * 3)
#define PAYLOAD(seq, i) (STAMP(seq) + 1 + (i))
#define WORDS (2 + SLOTS * 3)

#define CLAIMED(seq) (2 * (seq) + 1)
#define COMPLETE(seq) (2 * (seq) + 2)
#define CONTENT(seq) ((seq) + 1)

/* The places where the code asks for order. Those whose bit is set in $RELAXED do not get it. */
#define RELEASE_STAMP 0
#define RELEASE_HEAD 1
#define RELEASE_CLAIM 2
#define RELEASE_FENCE 3
#define RELEASE_STOPPED 4
#define ACQUIRE_HEAD 5
#define ACQUIRE_NEWEST_STAMP 6
#define ACQUIRE_STAMP 7
#define ACQUIRE_FENCE 8
#define ACQUIRE_STOPPED 9
int relaxed;
#define ORDERED(place) ((relaxed >> place & 1) == 0)

#define MAX(a, b) ((a) > (b) -> (a) : (b))

/* Memory. The writer's stores are numbered in program order, and store 0 of each word is the file's zero. */
#define AT(word, k) ((word) * (FRAMES + 1) + (k))
hidden byte stores[WORDS];
hidden byte value[WORDS * (FRAMES + 1)];
hidden byte number[WORDS * (FRAMES + 1)];
hidden byte releases[WORDS * (FRAMES + 1)]; /* Whoever acquires it has seen every store up to this number. */
hidden byte clock, fenced;

inline store(word, what, release) {
  clock++;
  stores[word]++;
  value[AT(word, stores[word])] = what;
  number[AT(word, stores[word])] = clock;
  releases[AT(word, stores[word])] = (release -> clock : fenced)
}

byte seen[WORDS]; /* The oldest store of each word that the reader can still load. */
byte pending;     /* What an acquire fence would acquire. */
hidden byte w;

inline acquire(up_to) {
  d_step {
    for (w : 0 .. WORDS - 1) {
      do
      :: seen[w] < stores[w] && number[AT(w, seen[w] + 1)] <= up_to -> seen[w]++
      :: else -> break
      od
    }
    skip
  }
}

inline load(word, into, acquiring) {
  atomic {
    do
    :: seen[word] < stores[word] -> seen[word]++
    :: break
    od;
    into = value[AT(word, seen[word])];
    pending = MAX(pending, releases[AT(word, seen[word])]);
    if
    :: acquiring -> acquire(releases[AT(word, seen[word])])
    :: else
    fi
  }
}

/* Writer. */

inline publish(seq) {
  store(PAYLOAD(seq, 0), CONTENT(seq), false);
  store(PAYLOAD(seq, 1), CONTENT(seq), false);
  store(STAMP(seq), COMPLETE(seq), ORDERED(RELEASE_STAMP));
  store(HEAD, seq + 1, ORDERED(RELEASE_HEAD));
  store(STAMP(seq + 1), CLAIMED(seq + 1), ORDERED(RELEASE_CLAIM));
  fenced = (ORDERED(RELEASE_FENCE) -> clock : fenced)
}

inline mark_stopped() {
  fenced = 0; /* On another thread, which has joined the poller's but has passed none of its fences. */
  store(STOPPED, 1, ORDERED(RELEASE_STOPPED))
}

/* Reader. */

byte cursor, expected, margin;
byte head, stamp, end, first, second;
bool whole, stopped;

/* Spin prints the expression that failed, and so the name. */
bool no_torn_frame = true, no_false_damage = true, all_accounted_for = true;
#define promise(name, holds) name = (holds); assert(name)

inline published() {
  load(HEAD, head, ORDERED(ACQUIRE_HEAD));
  load(STAMP(head), stamp, ORDERED(ACQUIRE_NEWEST_STAMP));
  end = head + (stamp >= COMPLETE(head) -> 1 : 0)
}

inline copy(seq) {
  load(PAYLOAD(seq, 0), first, false);
  load(PAYLOAD(seq, 1), second, false);
  if
  :: ORDERED(ACQUIRE_FENCE) -> acquire(pending)
  :: else
  fi;
  load(STAMP(seq), stamp, false);
  whole = stamp == COMPLETE(seq);
  promise(no_torn_frame, !whole || first == CONTENT(seq) && second == CONTENT(seq))
}

inline escape_writer() {
  load(HEAD, head, ORDERED(ACQUIRE_HEAD));
  promise(no_false_damage, head > cursor + CAPACITY);
  margin = (cursor == expected -> 0 : (2 * margin + 1 < CAPACITY / 2 -> 2 * margin + 1 : CAPACITY / 2));
  cursor = head - CAPACITY + margin
}

/* One attempt of next(). */
inline next() {
  load(STAMP(cursor), stamp, ORDERED(ACQUIRE_STAMP));
  if
  :: stamp < COMPLETE(cursor) -> promise(all_accounted_for, !stopped || expected == FRAMES)
  :: stamp > COMPLETE(cursor) -> escape_writer()
  :: else ->
    copy(cursor);
    if
    :: whole -> cursor++; expected = cursor
    :: else
    fi
  fi
}

inline latest() {
  published();
  if
  :: end > 0 -> copy(end - 1)
  :: else
  fi
}

inline status() {
  load(STOPPED, stopped, ORDERED(ACQUIRE_STOPPED));
  published();
  promise(all_accounted_for, end <= FRAMES && (!stopped || end == FRAMES))
}

inline damaged() {
  load(HEAD, head, ORDERED(ACQUIRE_HEAD));
  load(STAMP(cursor), stamp, false);
  promise(no_false_damage, head <= cursor || stamp >= COMPLETE(cursor))
}

init {
  c_code { now.relaxed = atoi(getenv("RELAXED")); };
  d_step {
    for (end : 0 .. FRAMES - 1) { publish(end) }
    mark_stopped()
  }
  do
  :: atomic {
      if
      :: next()
      :: latest()
      :: status()
      :: damaged()
      fi;
      head = 0; stamp = 0; end = 0; first = 0; second = 0; whole = false /* So that equal states look equal. */
    }
  od
}
