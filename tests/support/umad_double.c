// Stands in for the part of libibumad that needs a kernel, with nodes that misbehave in ways that ibsim's cannot.
// Replies are encoded by libibmad, so they owe nothing to the tables under test. Every open and send is appended to
// $UMAD_DOUBLE_LOG.
#include <errno.h>
#include <infiniband/mad.h>
#include <infiniband/umad.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum Lid {
  kLocal = 1,
  kDuplicates = 3,   // Each reply comes again, poisoned, ahead of the next.
  kLate = 4,         // Every fourth request times out; its poisoned reply comes ahead of the next.
  kSilentPorts = 5,  // Port 1 answers. For the others not even a timeout comes.
  kNarrow = 6,       // No PortCountersExtended and no PortXmitWait.
  kAllWide = 7,      // 64-bit error counters too.
  kWrongPort = 8,    // Answers for another port than was asked.
  kProtected = 9,    // Ignores subnet management queries.
  kNobody = 10,
  kDriver = 11,        // As when mlx5's driver answers: PortSelect is not repeated.
  kOversized = 12,     // Its counter replies are too long,
  kTruncated = 13,     // and this one's too short.
  kImpostor = 14,      // Claims kNarrow's LID as its own.
  kNoExtended = 15,    // Refuses PortCountersExtended, which it claims to have.
  kXdr = 16,           // Its speed is in LinkSpeedExtActive2,
  kNdr = 17,           // and this one, which lacks the capability, has stray bits there.
  kFirstSilent = 100,  // From here on, as kSilentPorts.
};
enum { kPort = 77, kPoison = 60000, kQueueLength = 1024, kPorts = 254 };

struct Reply {
  int status;
  int length;
  _Alignas(8) uint8_t mad[IB_MAD_SIZE];
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
// One for each InfiniBand device, whose descriptor is kPort plus its index: neither may take the other's replies.
static struct Queue {
  struct Reply replies[kQueueLength];
  unsigned head, tail;
} queues[2];
static struct Queue* queue;  // That of the call that holds the mutex.
static struct Reply stale[kFirstSilent];
static unsigned reads[kFirstSilent];

static int is_open(int port) { return port == kPort || port == kPort + 1; }

static void lock_queue(int port) {
  if (!is_open(port)) abort();
  pthread_mutex_lock(&mutex);
  queue = &queues[port - kPort];
}

__attribute__((format(printf, 1, 2))) static void note(const char* format, ...) {
  const char* path = getenv("UMAD_DOUBLE_LOG");
  FILE* log = path != NULL ? fopen(path, "ae") : NULL;
  if (log == NULL) return;
  va_list arguments;
  va_start(arguments, format);
  vfprintf(log, format, arguments);
  va_end(arguments);
  fclose(log);
}

static int is_removed(void) {
  const char* path = getenv("UMAD_DOUBLE_REMOVED");
  return path != NULL && access(path, F_OK) == 0;
}

struct umad_device_node* umad_get_ca_device_list(void) {
  static struct umad_device_node third = {NULL, "double_ib1"}, second = {&third, "double_ib0"},
                                 first = {&second, "double_eth"};
  return &first;
}

void umad_free_ca_device_list(struct umad_device_node* list) { (void)list; }

int umad_get_ca(const char* name, umad_ca_t* adapter) {
  static umad_port_t infiniband = {.portnum = 1,
                                   .base_lid = kLocal,
                                   .sm_lid = 2,
                                   .state = 4,
                                   .phys_state = 5,
                                   .rate = 100,
                                   .link_layer = "InfiniBand"};
  static umad_port_t ethernet = {.portnum = 1, .state = 4, .phys_state = 5, .rate = 100, .link_layer = "Ethernet"};
  *adapter = (umad_ca_t){.node_type = IB_NODE_CA, .numports = 1, .ca_type = "simulator"};
  adapter->ports[1] = strcmp(name, "double_eth") == 0 ? &ethernet : &infiniband;
  return 0;
}

int umad_release_ca(umad_ca_t* adapter) { return adapter != NULL ? 0 : -ENODEV; }

int umad_get_issm_path(const char* name, int port, char path[], int size) {
  return snprintf(path, size, "%s/%d", name, port) < 0;
}

int umad_open_port(const char* name, int port) {
  note("open %s %d\n", name, port);
  if (getenv("UMAD_DOUBLE_FORBIDDEN") == NULL) return kPort + (strcmp(name, "double_ib1") == 0);
  errno = EACCES;
  return -EIO;
}

int umad_close_port(int port) { return is_open(port) ? 0 : -EINVAL; }

int umad_register(int port, int management_class, int version, uint8_t rmpp, long methods[16 / sizeof(long)]) {
  if (getenv("UMAD_DOUBLE_NO_AGENT") != NULL) return -EPERM;
  // With a method mask, an agent would take requests that are meant for the node's own.
  return is_open(port) && version == 1 && rmpp == 0 && methods == NULL ? management_class : -EPERM;
}

// Each field holds its own number among libibmad's, counted from the attribute's first counter.
static void fill_port_counters(uint8_t* data, unsigned symbol_errors) {
  for (int field = IB_PC_ERR_SYM_F; field < IB_PC_LAST_F; ++field)
    mad_set_field(data, 0, field, field - IB_PC_ERR_SYM_F);
  mad_set_field(data, 0, IB_PC_ERR_SYM_F, symbol_errors);
  data[21] = 99;  // QP1Dropped, which some versions of libibmad put in VL15Dropped's place.
}

static void fill_extended_counters(uint8_t* data) {
  for (int field = IB_PC_EXT_XMT_BYTES_F; field < IB_PC_EXT_LAST_F; ++field) {
    mad_set_field64(data, 0, field, (1ULL << 40) + field - IB_PC_EXT_XMT_BYTES_F);
  }
  for (int field = IB_PC_EXT_ERR_SYM_F; field < IB_PC_EXT_ERR_LAST_F; ++field) {
    mad_set_field64(data, 0, field, (1ULL << 50) + field - IB_PC_EXT_ERR_SYM_F);
  }
}

static void push(const struct Reply* reply) {
  if (queue->tail - queue->head == kQueueLength) abort();
  queue->replies[queue->tail++ % kQueueLength] = *reply;
}

static void push_timeout(struct Reply request) {
  request.status = ETIMEDOUT;
  request.length = 24;  // The kernel returns only the header.
  mad_set_field(request.mad, 0, IB_MAD_RESPONSE_F, 0);
  push(&request);
}

static void answer_subnet_query(int lid, unsigned attribute, struct Reply* reply) {
  uint8_t* data = reply->mad + IB_SMP_DATA_OFFS;
  if (attribute == IB_ATTR_NODE_INFO) {
    mad_set_field(data, 0, IB_NODE_TYPE_F, lid == kLocal ? IB_NODE_CA : IB_NODE_SWITCH);
    mad_set_field(data, 0, IB_NODE_NPORTS_F, kPorts);
  } else if (attribute == IB_ATTR_NODE_DESC) {
    memset(data, '\033', IB_SMP_DATA_SIZE);
  } else {
    mad_set_field(data, 0, IB_PORT_LID_F, lid == kImpostor ? kNarrow : lid);
    mad_set_field(data, 0, IB_PORT_LINK_WIDTH_ACTIVE_F, 2);  // Four lanes,
    mad_set_field(data, 0, IB_PORT_LINK_SPEED_ACTIVE_F, 4);  // of 10 Gb/s each.
    if (lid == kXdr || lid == kNdr) {
      mad_set_field(data, 0, IB_PORT_CAPMASK_F, 0xc000);
      mad_set_field(data, 0, IB_PORT_CAPMASK2_F, lid == kXdr ? 0x1800 : 0x400);
      mad_set_field(data, 0, IB_PORT_LINK_SPEED_EXT_ACTIVE_F, 8);
      data[56] = 0x20;  // This libibmad has no name for the field.
    }
  }
  push(reply);
}

static void answer_counter_query(int lid, unsigned attribute, struct Reply* reply) {
  uint8_t* data = reply->mad + IB_PC_DATA_OFFS;
  const unsigned port = mad_get_field(data, 0, IB_PC_PORT_SELECT_F);
  if (lid >= kFirstSilent || (lid == kSilentPorts && port != 1)) return;
  if (lid == kWrongPort) mad_set_field(data, 0, IB_PC_PORT_SELECT_F, port + 1);
  if (lid == kDriver) mad_set_field(data, 0, IB_PC_PORT_SELECT_F, 0);
  if (lid == kOversized) reply->length = 2048;
  if (lid == kTruncated) reply->length = 70;
  if (attribute == IB_GSI_PORT_COUNTERS_EXT) {
    if (lid == kNoExtended) mad_set_field(reply->mad, 0, IB_MAD_STATUS_F, IB_MAD_STS_METHOD_ATTR_NOT_SUPPORTED);
    fill_extended_counters(data);
    push(reply);
    return;
  }
  if (stale[lid].length != 0) push(&stale[lid]);
  stale[lid].length = 0;
  const int late = ++reads[lid] % 4 == 0 && lid == kLate;
  if (late || lid == kDuplicates) {
    stale[lid] = *reply;
    fill_port_counters(stale[lid].mad + IB_PC_DATA_OFFS, kPoison);
  }
  fill_port_counters(data, port);
  if (late) {
    push_timeout(*reply);
  } else {
    push(reply);
  }
  if (lid == kDuplicates) push(&stale[lid]);
}

int umad_send(int port, int agent, void* umad, int length, int timeout_ms, int retries) {
  const ib_mad_addr_t* address = umad_get_mad_addr(umad);
  const int lid = be16toh(address->lid);
  struct Reply reply = {.length = IB_MAD_SIZE};
  memcpy(reply.mad, umad_get_mad(umad), IB_MAD_SIZE);
  const int management_class = (int)mad_get_field(reply.mad, 0, IB_MAD_MGMTCLASS_F);
  const unsigned attribute = mad_get_field(reply.mad, 0, IB_MAD_ATTRID_F);
  const int subnet = management_class == IB_SMI_CLASS;
  note("send %d %d %u %u\n", lid, management_class, mad_get_field(reply.mad, 0, IB_MAD_METHOD_F), attribute);
  // Without a timeout the kernel would expect no reply, and without the key the node would drop the request.
  if (!is_open(port) || agent != management_class || length != IB_MAD_SIZE || timeout_ms <= 0 || retries < 0 ||
      be32toh(address->qpn) != (subnet ? 0 : 1) || (!subnet && be32toh(address->qkey) != IB_DEFAULT_QP1_QKEY)) {
    abort();
  }
  if (is_removed()) return -(errno = EIO);

  reply.mad[8] = 0xa5;  // The upper half of the transaction ID is the kernel's.
  mad_set_field(reply.mad, 0, IB_MAD_RESPONSE_F, 1);
  lock_queue(port);
  if (lid == kNobody || (subnet && lid == kProtected)) {
    push_timeout(reply);
  } else if (subnet) {
    answer_subnet_query(lid, attribute, &reply);
  } else if (attribute == CLASS_PORT_INFO) {
    mad_set_field(reply.mad, IB_PC_DATA_OFFS, IB_CPI_CAPMASK_F, lid == kNarrow ? 0x8000 : 0x1200);
    mad_set_field(reply.mad, IB_PC_DATA_OFFS, IB_CPI_CAPMASK2_F, lid == kAllWide ? 2 : 0);
    mad_set_field(reply.mad, IB_PC_DATA_OFFS, IB_CPI_RESP_TIME_VALUE_F, 18);
    push(&reply);
  } else {
    answer_counter_query(lid, attribute, &reply);
  }
  pthread_mutex_unlock(&mutex);
  return 0;
}

int umad_poll(int port, int timeout_ms) {
  lock_queue(port);
  const int ready = queue->head != queue->tail;
  pthread_mutex_unlock(&mutex);
  if (!ready) usleep(timeout_ms * 1000);
  return ready ? 0 : -ETIMEDOUT;
}

int umad_recv(int port, void* umad, int* length, int timeout_ms) {
  if (!is_open(port) || timeout_ms != 0 || *length < IB_MAD_SIZE) abort();
  if (is_removed()) return -(errno = EIO);
  lock_queue(port);
  const struct Reply* reply = &queue->replies[queue->head % kQueueLength];
  // Like the kernel, it keeps a reply that does not fit.
  const int error = queue->head == queue->tail ? EAGAIN : reply->length > *length ? EINVAL : 0;
  if (error == 0) {
    ++queue->head;
    ((ib_user_mad_t*)umad)->status = reply->status;
    *length = reply->length;
    memcpy(umad_get_mad(umad), reply->mad, reply->length < IB_MAD_SIZE ? reply->length : IB_MAD_SIZE);
  }
  pthread_mutex_unlock(&mutex);
  return -(errno = error);
}
