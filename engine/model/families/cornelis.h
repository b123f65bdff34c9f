#pragma once

#include "engine/model/families/common.h"

namespace rdmascope::catalog {

// A 32-bit counter's name ends in ",32". The transport's counters are the driver's own, so they see verbs traffic and
// not that of PSM2 or OPX.
inline constexpr Row kHfi1[] = {
    {"RxWords", "rx_bytes", "Data received, in 4-byte words.", {.scale = {4, 1}}},
    {"TxWords", "tx_bytes", "Data sent, in 4-byte words.", {.scale = {4, 1}}},
    {"RxPkt", "rx_packets"},
    {"TxPkt", "tx_packets"},
    {"TxWait", "xmit_wait", "Cycles of the send engine during which it had data and no credits."},
    {"RcResend", "retransmit"},
    {"RcTimeOut", "ack_timeout"},
    {"SeqNak", "seq_nak_rx"},
    {"RcSeqNak", "out_of_sequence", "Sequence-error NAKs sent, for requests that arrived out of order."},
    {"RdmaSeq", "implied_nak", "Read responses that arrived out of order."},
    {"RnrNak", "rnr_nak_rx"},
    {"RcDupRew", "duplicate_request"},
    {"PktDrop", "rx_discard"},
    {"XmitDscd,32", "tx_discard", "", k32Bits},
    {"SwLinkDown,32", "link_down", "", k32Bits},
    // The device's own.
    {"DcRcvFcn", "ecn_marked_rx", "Packets that arrived with a forward congestion mark (FECN)."},
    {"DcRcvBcn", "cnp_rx", "Backward congestion notifications (BECNs) received."},
    {"DRIVER_CtxtsOpen", "", "User contexts that are open now, on all adapters.", kGauge},
    {"*,32", "", "Another of the chip's 32-bit counters.", k32Bits},
};

}  // namespace rdmascope::catalog
