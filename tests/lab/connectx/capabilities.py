"""What QUERY_HCA_CAP says. Each row is name: (bit, width, value), with the names of Linux's mlx5_ifc.h."""
from .fields import HEADER_BITS, Field

LIMITS = {
    "log_max_srq_sz": (128, 8, 15), "log_max_qp_sz": (136, 8, 15), "log_max_qp": (155, 5, 17),
    "log_max_srq": (171, 5, 23), "log_max_cq_sz": (200, 8, 22), "log_max_cq": (219, 5, 24),
    "log_max_eq_sz": (224, 8, 22), "log_max_mkey": (234, 6, 24), "log_max_eq": (252, 4, 7),
    "max_indirection": (256, 8, 4), "log_max_mrw_sz": (265, 7, 64), "log_max_klm_list_size": (282, 6, 16),
    "log_max_ra_req_qp": (330, 6, 4), "log_max_ra_res_qp": (346, 6, 4), "gid_table_size": (368, 16, 1),
    "max_qp_cnt": (390, 10, 255), "log_max_msg": (451, 5, 30), "max_tc": (460, 4, 8),
    "max_wqe_sz_sq": (656, 16, 1024), "max_wqe_sz_rq": (688, 16, 512), "log_max_transport_domain": (803, 5, 16),
    "log_max_pd": (811, 5, 23), "log_max_xrcd": (827, 5, 24), "max_flow_counter_15_0": (848, 16, 0xFFFF),
    "log_max_rq": (867, 5, 23), "log_max_sq": (875, 5, 23), "log_max_tir": (883, 5, 16), "log_max_tis": (891, 5, 23),
    "log_max_rqt": (907, 5, 16), "log_max_rqt_size": (915, 5, 11), "log_max_wq_sz": (987, 5, 15),
    "log_max_vlan_list": (1003, 5, 12), "log_max_current_mc_list": (1011, 5, 14),
    "log_max_current_uc_list": (1019, 5, 10), "max_num_eqs": (1136, 16, 16),
}
# `bf` stays off: with it the driver tests write combining by sending, and nothing here completes a send.
DEVICE = {
    "null_mkey": (281, 1, 1), "nic_flow_table": (422, 1, 1), "port_type": (438, 2, 1), "num_ports": (440, 8, 1),
    "cqe_version": (508, 4, 1), "umr_modify_entity_size_disabled": (519, 1, 1), "eth_net_offloads": (540, 1, 1),
    "roce": (541, 1, 1), "cq_moderation": (546, 1, 1), "xrc": (572, 1, 1), "ud": (573, 1, 1), "uc": (574, 1, 1),
    "rc": (575, 1, 1), "uar_sz": (586, 6, 5), "log_pg_sz": (600, 8, 12), "log_bf_reg_size": (619, 5, 9),
    "device_frequency_mhz": (1216, 32, 1000), "device_frequency_khz": (1248, 32, 1_000_000),
}
COUNTERS = {
    "roce_accl": (329, 1, 1), "cc_query_allowed": (353, 1, 1), "cc_modify_allowed": (354, 1, 1),
    "rts2rts_qp_counters_set_id": (361, 1, 1), "out_of_seq_cnt": (384, 1, 1), "vport_counters": (385, 1, 1),
    "retransmission_q_counters": (386, 1, 1), "pcam_reg": (426, 1, 1), "enhanced_error_q_counters": (433, 1, 1),
}
USER_CONTEXTS = {"log_max_uctx": (1123, 5, 16), "log_max_umem": (1131, 5, 24), "uctx_cap": (1696, 32, 0b111)}
PF_ONLY = {
    "vport_group_manager": (416, 1, 1), "ets": (421, 1, 1), "eswitch_manager": (423, 1, 1), "mcam_reg": (425, 1, 1),
    "qos": (539, 1, 1), "q_counter_aggregation": (825, 1, 1), "q_counter_other_vport": (826, 1, 1),
    "log_max_l2_table": (1155, 5, 10), "qcam_reg": (367, 1, 1),
}
LAG = {"lag_native_fdb_selection": (633, 1, 1), "lag_master": (635, 1, 1), "num_lag_ports": (636, 4, 2)}
USER_REGISTERS = {"access_register_user": (210, 1, 1)}  # Linux does not name this bit; DPDK does.

ETHERNET = {
    "csum_cap": (0, 1, 1), "vlan_cap": (1, 1, 1), "self_lb_en_modifiable": (8, 1, 1), "max_lso_cap": (11, 5, 18),
    "wqe_inline_mode": (18, 2, 2), "rss_ind_tbl_cap": (20, 4, 11),
}
ROCE = {
    "l3_type": (140, 4, 0b111), "roce_version": (152, 8, 0b101), "r_roce_dest_udp_port": (176, 16, 4791),
    "r_roce_max_src_udp_port": (192, 16, 0xFFFF), "r_roce_min_src_udp_port": (208, 16, 0xC000),
    "roce_address_table_size": (240, 16, 16),
}
FLOW_TABLE = {
    "ft_support": (0, 1, 1), "flow_counter": (2, 1, 1), "flow_modify_en": (3, 1, 1), "modify_root": (4, 1, 1),
    "identified_miss_table_mode": (5, 1, 1), "flow_table_modify": (6, 1, 1), "table_miss_action_domain": (23, 1, 1),
    "log_max_ft_size": (34, 6, 24), "max_ft_level": (56, 8, 255), "log_max_ft_num": (120, 8, 16),
    "log_max_flow_counter": (144, 8, 16), "log_max_destination": (152, 8, 8), "log_max_flow": (184, 8, 24),
    "max_modify_header_actions": (48, 8, 16), "ft_field_support": (256, 32, 0xFFFFFFFF),
}


def flow_tables(**starts):
    return {f"{table}.{name}": (start + bit, width, value)
            for table, start in starts.items() for name, (bit, width, value) in FLOW_TABLE.items()}


# These, the metadata register and `flow_source` let the driver merge the switches of bonded PFs.
SWITCH = {
    "esw_shared_ingress_acl": (7, 1, 1), "esw_uplink_ingress_acl": (8, 1, 1), "root_ft_on_other_esw": (9, 1, 1),
    "merged_eswitch": (29, 1, 1),
}
SWITCH_FLOW_TABLES = {
    **flow_tables(nic_esw_fdb=512, esw_acl_ingress=1024, esw_acl_egress=1536), "fdb_to_vport_reg_c_id": (0, 8, 1),
    "flow_source": (23, 1, 1),
}
NIC_FLOW_TABLES = {
    **flow_tables(nic_receive=512, nic_receive_rdma=1024, nic_transmit=2048, nic_transmit_rdma=2560),
    # The kernel offers its optional CNP counters only if it can match on the opcode.
    "nic_receive_rdma.bth_opcode": (5390, 1, 1), "nic_transmit_rdma.bth_opcode": (6158, 1, 1),
}
GENERAL_TYPE = 0
OTHER_TYPES = {1: ETHERNET, 4: ROCE, 7: NIC_FLOW_TABLES, 8: SWITCH_FLOW_TABLES, 9: SWITCH}


def general(function):
    rows = LIMITS | DEVICE | COUNTERS | USER_CONTEXTS | {"vhca_id": (48, 16, function.number)}
    if not function.pf:
        rows |= PF_ONLY | (LAG if len(function.card.pfs) > 1 else {})
    if function.card.grants_user_registers:
        rows |= USER_REGISTERS
    return rows


def query(function, command, reply):
    kind = command.op_mod >> 1  # The low bit chooses between the present values and the highest, which are the same.
    for bit, width, value in (general(function) if kind == GENERAL_TYPE else OTHER_TYPES.get(kind, {})).values():
        Field(HEADER_BITS + bit, width).set(reply, value)
