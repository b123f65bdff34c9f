// Makes QPs and traffic of an exactly known size, for the guest's tests: qp_traffic NEAR_DEVICE FAR_DEVICE.
// Each line of stdin is an order and a number, and is answered with a line once it has been carried out.
//
//   connect PSN   resets a pair of RC QPs, one on each device, and connects them with this first PSN
//   write N       N RDMA WRITEs of four packets, from the near device
//   read N        N RDMA READs likewise
//   idle N        N more QPs on the near device, which never connect
#include <infiniband/verbs.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { kAccess = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ, kGid = 1 };

static struct End {
  struct ibv_context* context;
  struct ibv_pd* pd;
  struct ibv_cq* cq;
  struct ibv_mr* mr;
  struct ibv_qp* qp;
  char buffer[4096];
} ends[2];

static void require(int holds, const char* what) {
  if (holds) return;
  perror(what);
  _exit(1);
}

static void open_end(struct End* end, const char* name) {
  for (struct ibv_device** device = ibv_get_device_list(NULL); device != NULL && *device != NULL; ++device) {
    if (strcmp(ibv_get_device_name(*device), name) == 0) end->context = ibv_open_device(*device);
  }
  require(end->context != NULL, name);
  require((end->pd = ibv_alloc_pd(end->context)) != NULL, "ibv_alloc_pd");
  require((end->cq = ibv_create_cq(end->context, 4, NULL, NULL, 0)) != NULL, "ibv_create_cq");
}

static void initialise(struct ibv_qp* qp) {
  struct ibv_qp_attr attr = {
      .qp_state = IBV_QPS_INIT, .path_mtu = IBV_MTU_1024, .port_num = 1, .qp_access_flags = kAccess};
  require(ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS) == 0, "INIT");
}

static struct ibv_qp* make_qp(const struct End* end) {
  struct ibv_qp_init_attr attr = {
      .send_cq = end->cq, .recv_cq = end->cq, .cap = {1, 1, 1, 1}, .qp_type = IBV_QPT_RC, .sq_sig_all = 1};
  struct ibv_qp* qp = ibv_create_qp(end->pd, &attr);
  require(qp != NULL, "ibv_create_qp");
  return qp;
}

static void connect_end(struct End* end, const struct End* peer, unsigned psn) {
  struct ibv_qp_attr attr = {.qp_state = IBV_QPS_RESET, .path_mtu = IBV_MTU_1024};
  require(ibv_modify_qp(end->qp, &attr, IBV_QP_STATE) == 0, "RESET");
  initialise(end->qp);
  // The long timeout keeps a slow guest from sending a packet twice.
  attr = (struct ibv_qp_attr){.qp_state = IBV_QPS_RTR,
                              .path_mtu = IBV_MTU_1024,
                              .dest_qp_num = peer->qp->qp_num,
                              .rq_psn = psn,
                              .sq_psn = psn,
                              .max_rd_atomic = 1,
                              .max_dest_rd_atomic = 1,
                              .timeout = 23,
                              .retry_cnt = 7,
                              .ah_attr = {.grh = {.sgid_index = kGid, .hop_limit = 1}, .is_global = 1, .port_num = 1}};
  require(ibv_query_gid(peer->context, 1, kGid, &attr.ah_attr.grh.dgid) == 0, "ibv_query_gid");
  const int receiving = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC;
  require(ibv_modify_qp(end->qp, &attr, IBV_QP_STATE | IBV_QP_MIN_RNR_TIMER | receiving) == 0, "RTR");
  attr.qp_state = IBV_QPS_RTS;
  const int sending = IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC;
  require(ibv_modify_qp(end->qp, &attr, IBV_QP_STATE | sending) == 0, "RTS");
}

static void connect_pair(unsigned psn) {
  for (struct End* end = ends; end != ends + 2; ++end) {
    if (end->qp != NULL) continue;
    require((end->mr = ibv_reg_mr(end->pd, end->buffer, sizeof end->buffer, kAccess)) != NULL, "ibv_reg_mr");
    end->qp = make_qp(end);
  }
  connect_end(&ends[0], &ends[1], psn);
  connect_end(&ends[1], &ends[0], psn);
}

static void transfer(enum ibv_wr_opcode opcode) {
  struct ibv_sge piece = {(uintptr_t)ends[0].buffer, sizeof ends[0].buffer, ends[0].mr->lkey};
  struct ibv_send_wr request = {
      .sg_list = &piece, .num_sge = 1, .opcode = opcode, .wr.rdma = {(uintptr_t)ends[1].buffer, ends[1].mr->rkey}};
  struct ibv_send_wr* refused = NULL;
  require(ibv_post_send(ends[0].qp, &request, &refused) == 0, "ibv_post_send");
  struct ibv_wc completion;
  while (ibv_poll_cq(ends[0].cq, 1, &completion) == 0) usleep(100);
  require(completion.status == IBV_WC_SUCCESS, ibv_wc_status_str(completion.status));
}

static void* obey(void* unused) {
  for (char line[64]; fgets(line, sizeof line, stdin) != NULL;) {
    const unsigned number = strtoul(line + strcspn(line, " "), NULL, 10);
    if (line[0] == 'c') connect_pair(number);
    for (unsigned i = 0; line[0] != 'c' && i < number; ++i) {
      if (line[0] == 'i') initialise(make_qp(&ends[0]));
      if (line[0] != 'i') transfer(line[0] == 'w' ? IBV_WR_RDMA_WRITE : IBV_WR_RDMA_READ);
    }
    require(puts("done") >= 0 && fflush(stdout) == 0, "stdout");
  }
  return unused;
}

int main(int argc, char** argv) {
  require(argc == 3, "give two devices");
  open_end(&ends[0], argv[1]);
  open_end(&ends[1], argv[2]);
  // As in NCCL, the thread that makes the QPs is not the main one. The kernel reports its number as their pid.
  pthread_t thread;
  require(pthread_create(&thread, NULL, obey, NULL) == 0, "pthread_create");
  return pthread_join(thread, NULL);
}
