// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
// An RDMA provider with no data path, for the guest only. It makes the real ib_core publish what Soft-RoCE cannot:
// counters/, InfiniBand port attributes, a switch's port 0, and device-wide, optional and per-QP counters.
// The values are ours; file names, field extraction, errno and netlink encoding are the kernel's.
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/sched/task.h>
#include <rdma/ib_mad.h>
#include <rdma/ib_pma.h>
#include <rdma/ib_verbs.h>
#include <rdma/rdma_counter.h>

#define MAX_COUNTERS 64
#define MAX_QPS 8
#define PMA_DATA 40  // Where a PMA attribute starts in ib_mad.data.

#define PARAMETER(c_type, type, name, value, mode, text) \
  static c_type name = value;                            \
  module_param(name, type, mode);                        \
  MODULE_PARM_DESC(name, text)

PARAMETER(ushort, ushort, capmask, 0x200, 0444, "ClassPortInfo.CapabilityMask, which picks the layout of counters/");
PARAMETER(bool, bool, is_switch, false, 0444, "Be a switch, which has port 0 only");
PARAMETER(uint, uint, ports, 1, 0444, "The number of ports");
PARAMETER(ulong, ulong, base, 0, 0644, "hw counter i of port p reads base + 1000 * (i + 1) + 100 * (p - 1)");
PARAMETER(ulong, ulong, qp_base, 0, 0644, "Counter i of QP set s reads qp_base + 1000 * (i + 1) + s");
PARAMETER(int, int, pma_fill, -1, 0644, "Every byte of a PMA attribute; if negative, byte i reads i");
PARAMETER(int, int, fail, 0, 0644, "The errno of every read of a counter");
PARAMETER(int, int, fail_enable, 0, 0644, "The errno of enabling the last optional counter");
PARAMETER(bool, bool, block, false, 0644, "Reads of hw counters do not return while this is set");
PARAMETER(uint, uint, reads, 0, 0644, "How many reads of counters have started");

static char* names[MAX_COUNTERS] = {"fixed_a", "?opt_a", "fixed_b", "?opt_b", "fixed_c"};
static int name_count = 5;
module_param_array(names, charp, &name_count, 0444);
MODULE_PARM_DESC(names, "A port's hw counters; '?' marks an optional one");

struct stub_device {
  struct ib_device ib;
};
struct stub_qp {
  struct ib_qp ib;
};

static struct stub_device* stub;
static struct rdma_stat_desc port_counters[MAX_COUNTERS];
static const struct rdma_stat_desc device_counters[] = {{.name = "device_wide"}};
static struct ib_pd domain;
static struct ib_qp* qps[MAX_QPS];
static int qp_count;
static u32 next_qp_number;

static int query_device(struct ib_device* device, struct ib_device_attr* attr, struct ib_udata* user) { return 0; }

static int query_port(struct ib_device* device, u32 port, struct ib_port_attr* attr) {
  attr->state = IB_PORT_ACTIVE;
  attr->phys_state = IB_PORT_PHYS_STATE_LINK_UP;
  attr->lid = 12;
  attr->sm_lid = 4;
  attr->lmc = 2;
  attr->gid_tbl_len = attr->pkey_tbl_len = 1;
  attr->active_width = IB_WIDTH_4X;
  attr->active_speed = IB_SPEED_HDR;
  return 0;
}

static int get_port_immutable(struct ib_device* device, u32 port, struct ib_port_immutable* facts) {
  facts->gid_tbl_len = facts->pkey_tbl_len = 1;
  facts->core_cap_flags = RDMA_CORE_PORT_IBA_IB;
  facts->max_mad_size = IB_MGMT_MAD_SIZE;
  return 0;
}

static int query_gid(struct ib_device* device, u32 port, int index, union ib_gid* gid) {
  *gid = (union ib_gid){.raw = {0xfe, 0x80, [15] = 1}};
  return 0;
}

static int query_pkey(struct ib_device* device, u32 port, u16 index, u16* pkey) {
  *pkey = 0xffff;
  return 0;
}

static int process_mad(struct ib_device* device, int flags, u32 port, const struct ib_wc* completion,
                       const struct ib_grh* route, const struct ib_mad* in, struct ib_mad* out, size_t* size,
                       u16* pkey_index) {
  int i;

  reads++;
  if (fail) return IB_MAD_RESULT_FAILURE;
  // A wrong offset or width shows in the value.
  for (i = 0; i < sizeof(out->data) - PMA_DATA; i++) out->data[PMA_DATA + i] = pma_fill < 0 ? i : pma_fill;
  if (in->mad_hdr.attr_id == IB_PMA_CLASS_PORT_INFO)
    ((struct ib_class_port_info*)(out->data + PMA_DATA))->capability_mask = cpu_to_be16(capmask);
  return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
}

static struct rdma_hw_stats* alloc_port_stats(struct ib_device* device, u32 port) {
  struct rdma_hw_stats* stats = rdma_alloc_hw_stats_struct(port_counters, name_count, RDMA_HW_STATS_DEFAULT_LIFESPAN);
  int i;

  for (i = 0; stats && i < name_count; i++)
    if (port_counters[i].flags & IB_STAT_FLAG_OPTIONAL) set_bit(i, stats->is_disabled);
  return stats;
}

static struct rdma_hw_stats* alloc_device_stats(struct ib_device* device) {
  return rdma_alloc_hw_stats_struct(device_counters, ARRAY_SIZE(device_counters), RDMA_HW_STATS_DEFAULT_LIFESPAN);
}

static void fill(struct rdma_hw_stats* stats, u64 offset) {
  int i;

  for (i = 0; i < stats->num_counters; i++) stats->value[i] = offset + 1000 * (i + 1);
}

static int get_hw_stats(struct ib_device* device, struct rdma_hw_stats* stats, u32 port, int index) {
  reads++;
  while (READ_ONCE(block)) msleep(20);  // Uninterruptibly, as for firmware.
  if (fail) return -fail;
  fill(stats, READ_ONCE(base) + (port ? 100 * (port - 1) : 0));
  return stats->num_counters;
}

static int modify_hw_stat(struct ib_device* device, u32 port, unsigned int index, bool enable) {
  int later;

  for (later = index + 1; later < name_count; later++)
    if (port_counters[later].flags & IB_STAT_FLAG_OPTIONAL) return 0;
  return enable ? -fail_enable : 0;
}

static int create_qp(struct ib_qp* qp, struct ib_qp_init_attr* attr, struct ib_udata* user) {
  qp->qp_num = next_qp_number;
  return 0;
}

static int modify_qp(struct ib_qp* qp, struct ib_qp_attr* attr, int mask, struct ib_udata* user) { return 0; }

static int query_qp(struct ib_qp* qp, struct ib_qp_attr* attr, int mask, struct ib_qp_init_attr* initial) {
  *attr = (struct ib_qp_attr){.qp_state = IB_QPS_INIT, .port_num = 1};
  return 0;
}

static int destroy_qp(struct ib_qp* qp, struct ib_udata* user) { return 0; }

static int counter_bind_qp(struct rdma_counter* set, struct ib_qp* qp) {
  if (!set->id) set->id = qp->qp_num % 100;  // So that a number can be given out again.
  qp->counter = set;
  return 0;
}

static int counter_unbind_qp(struct ib_qp* qp) {
  qp->counter = NULL;
  return 0;
}

static int counter_dealloc(struct rdma_counter* set) { return 0; }

static struct rdma_hw_stats* counter_alloc_stats(struct rdma_counter* set) {
  return alloc_port_stats(set->device, set->port);
}

static int counter_update_stats(struct rdma_counter* set) {
  if (fail) return -fail;
  fill(set->stats, READ_ONCE(qp_base) + set->id);
  return 0;
}

static int add_qp(const char* text, const struct kernel_param* parameter) {
  struct ib_qp_init_attr attr = {.qp_type = IB_QPT_RC, .port_num = 1};
  struct ib_qp_attr first_step = {.qp_state = IB_QPS_INIT, .port_num = 1};
  struct ib_qp* qp;

  if (!stub || qp_count == MAX_QPS || kstrtou32(text, 0, &next_qp_number)) return -EINVAL;
  qp = ib_create_qp(&domain, &attr);
  if (IS_ERR(qp)) return PTR_ERR(qp);
  // As if the writer had made it through verbs. The core drops the reference with the QP.
  qp->res.task = get_task_struct(current);
  qp->res.user = true;
  qps[qp_count++] = qp;
  return ib_modify_qp(qp, &first_step, IB_QP_STATE | IB_QP_PORT);  // Binds it, if the port is in auto mode.
}
module_param_call(add_qp, add_qp, NULL, NULL, 0200);
MODULE_PARM_DESC(add_qp, "Write a number to make a QP of that number, which can be bound to a counter set");

static struct ib_device_ops ops = {
    .owner = THIS_MODULE,
    .query_device = query_device,
    .query_port = query_port,
    .get_port_immutable = get_port_immutable,
    .query_gid = query_gid,
    .query_pkey = query_pkey,
    .process_mad = process_mad,
    .alloc_hw_port_stats = alloc_port_stats,
    .alloc_hw_device_stats = alloc_device_stats,
    .get_hw_stats = get_hw_stats,
    .modify_hw_stat = modify_hw_stat,
    .create_qp = create_qp,
    .modify_qp = modify_qp,
    .query_qp = query_qp,
    .destroy_qp = destroy_qp,
    .counter_bind_qp = counter_bind_qp,
    .counter_unbind_qp = counter_unbind_qp,
    .counter_dealloc = counter_dealloc,
    .counter_alloc_stats = counter_alloc_stats,
    .counter_update_stats = counter_update_stats,
    INIT_RDMA_OBJ_SIZE(ib_qp, stub_qp, ib),
};

static int __init stub_init(void) {
  int error, i;

  for (i = 0; i < name_count; i++) {
    const bool optional = names[i][0] == '?';

    port_counters[i].name = names[i] + optional;
    port_counters[i].flags = optional ? IB_STAT_FLAG_OPTIONAL : 0;
  }
  stub = ib_alloc_device(stub_device, ib);
  if (!stub) return -ENOMEM;
  stub->ib.node_type = is_switch ? RDMA_NODE_IB_SWITCH : RDMA_NODE_IB_CA;
  stub->ib.node_guid = cpu_to_be64(0x0200000000c0ffeeULL);
  stub->ib.is_switch = is_switch;
  stub->ib.phys_port_cnt = ports;
  stub->ib.num_comp_vectors = 1;
  if (is_switch) ops.alloc_hw_port_stats = NULL;  // Port 0 has no hw counters of its own.
  ib_set_device_ops(&stub->ib, &ops);
  domain.device = &stub->ib;
  error = ib_register_device(&stub->ib, "stub%d", NULL);
  if (error) ib_dealloc_device(&stub->ib);
  return error;
}

static void __exit stub_exit(void) {
  while (qp_count) ib_destroy_qp(qps[--qp_count]);
  ib_unregister_device(&stub->ib);
  ib_dealloc_device(&stub->ib);
}

module_init(stub_init);
module_exit(stub_exit);
MODULE_LICENSE("Dual BSD/GPL");
MODULE_DESCRIPTION("An RDMA provider with counters only, for tests");
