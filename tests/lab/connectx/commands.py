"""The firmware's commands: one row each, with the function that answers it."""
import time
from typing import Callable, NamedTuple

from . import capabilities, counters, registers
from .events import EventQueue
from .fields import HEADER_BITS, Field, Layout
from .refusal import BAD_OPCODE, Refusal

REQUEST = Layout(opcode=(0, 16), uid=(16, 16), op_mod=(48, 16))
REPLY = Layout(status=(0, 8), syndrome=(32, 32))
OBJECT_NUMBER = Field(72, 24)  # In the reply that creates an object, and in the commands that name it.
VPORT_CHOICE = Layout(other_vport=(64, 1), vport_number=(80, 16))
ADAPTER = Layout(HEADER_BITS, ieee_vendor_id=(200, 24), psid=(1920, 128))
ISSI = Layout(supported_issi_dw0=(864, 32))
SPECIAL_CONTEXTS = Layout(resd_lkey=(96, 32))
VPORT_STATE = Layout(admin_state=(120, 4), state=(124, 4))
VPORT_CONTEXT = Layout(HEADER_BITS, roce_en=(31, 1), mtu=(304, 16), system_image_guid=(320, 64), port_guid=(384, 64),
                       node_guid=(448, 64), permanent_address=(1968, 48))
CONGESTION_STATUS = Layout(enable=(96, 1))
CONGESTION_PARAMETERS = Layout(rpg_ai_rate=(416, 32))
LAG = Layout(lag_state=(93, 3))
CQ_EVENT_QUEUE = Field(HEADER_BITS + 160, 32)
SQ_COMPLETION_QUEUE = Field(2 * HEADER_BITS + 72, 24)
MELLANOX_OUI = 0x0002C9


def succeed(function, command, reply):
    """A reply of zeros."""


def unknown(function, command, reply):
    raise Refusal(BAD_OPCODE)


def constant(layout, **values):
    return lambda function, command, reply: layout.fill(reply, **values)


def report(layout):
    return lambda function, command, reply: function.counters.report(reply, layout, command.name)


def of_chosen_vport(answer):
    """A PF can ask such a command about one of its VFs."""

    def redirected(function, command, reply):
        if VPORT_CHOICE.other_vport.get(command.mailbox):
            function = function.vport(VPORT_CHOICE.vport_number.get(command.mailbox))
        answer(function, command, reply)

    return redirected


def create(function, command, reply):
    """No number is used twice, so the log tells user contexts apart."""
    number = next(function.object_numbers)
    OBJECT_NUMBER.set(reply, number)
    return number


def lend(kind):
    """For the kinds of object that have few numbers."""
    return lambda function, command, reply: OBJECT_NUMBER.set(reply, function.spare_numbers[kind].popleft())


def take_back(kind):
    return lambda function, command, reply: function.spare_numbers[kind].append(OBJECT_NUMBER.get(command.mailbox))


def create_event_queue(function, command, reply):
    lend("EQ")(function, command, reply)
    function.events.queues[OBJECT_NUMBER.get(reply)] = EventQueue(command.mailbox)


def destroy_event_queue(function, command, reply):
    del function.events.queues[OBJECT_NUMBER.get(command.mailbox)]
    take_back("EQ")(function, command, reply)


def create_completion_queue(function, command, reply):
    function.events.queue_of_cq[create(function, command, reply)] = CQ_EVENT_QUEUE.get(command.mailbox)


def create_send_queue(function, command, reply):
    function.events.cq_of_sq[create(function, command, reply)] = SQ_COMPLETION_QUEUE.get(command.mailbox)


def destroy_send_queue(function, command, reply):
    function.events.cq_of_sq.pop(OBJECT_NUMBER.get(command.mailbox), None)


def query_vport_state(function, command, reply):
    VPORT_STATE.fill(reply, admin_state=1, state=function.port.up)


def query_vport_context(function, command, reply):
    VPORT_CONTEXT.fill(reply, roce_en=1, mtu=function.port.mtu, system_image_guid=function.card.pfs[0].guid,
                       port_guid=function.guid, node_guid=function.guid, permanent_address=function.mac)


def query_congestion_parameters(function, command, reply):
    function.card.pfs[0].counters.write_pattern(reply, command.name)
    CONGESTION_PARAMETERS.fill(reply, rpg_ai_rate=function.port.rp_ai_rate)


def query_lag(function, command, reply):
    card = function.card
    LAG.fill(reply, lag_state=card.lag_state if card.pretended_lag_state is None else card.pretended_lag_state)


def set_lag_state(state):
    return lambda function, command, reply: setattr(function.card, "lag_state", state)


def access_user_register(function, command, reply):
    (registers.access if function.card.grants_user_registers else unknown)(function, command, reply)


class Row(NamedTuple):
    name: str
    answer: Callable = succeed
    clear: Field | None = None  # The bit that asks for the counters to be zeroed.


def pair(opcode, making, undoing, step=1):
    """The two commands that make and destroy a kind of object of which only the number matters."""
    return {opcode: Row(making, create), opcode + step: Row(undoing)}


COMMANDS = {
    # Counters and registers.
    0x76F: Row("QUERY_VNIC_ENV"),
    0x770: Row("QUERY_VPORT_COUNTER", of_chosen_vport(report(counters.VPORT)), Field(192, 1)),
    0x773: Row("QUERY_Q_COUNTER", of_chosen_vport(report(counters.QUEUES)), Field(192, 1)),
    0x805: Row("ACCESS_REG", registers.access),
    0x822: Row("QUERY_CONG_STATUS", constant(CONGESTION_STATUS, enable=1)),
    0x823: Row("MODIFY_CONG_STATUS"),
    0x824: Row("QUERY_CONG_PARAMS", query_congestion_parameters),
    0x825: Row("MODIFY_CONG_PARAMS"),
    0x826: Row("QUERY_CONG_STATISTICS", report(counters.CONGESTION), Field(64, 1)),
    0x93B: Row("QUERY_FLOW_COUNTER", report(counters.FLOW), Field(192, 1)),
    0xB0C: Row("ACCESS_REGISTER_USER", access_user_register),
    # Starting and stopping. The firmware wants no pages of the host's memory.
    0x100: Row("QUERY_HCA_CAP", of_chosen_vport(capabilities.query)),
    0x101: Row("QUERY_ADAPTER", constant(ADAPTER, ieee_vendor_id=MELLANOX_OUI,
                                         psid=int.from_bytes(b"RDMASCOPE_LAB".ljust(16, b"\0"), "big"))),
    0x102: Row("INIT_HCA"), 0x103: Row("TEARDOWN_HCA"), 0x104: Row("ENABLE_HCA"), 0x105: Row("DISABLE_HCA"),
    0x107: Row("QUERY_PAGES"), 0x108: Row("MANAGE_PAGES"), 0x109: Row("SET_HCA_CAP"),
    0x10A: Row("QUERY_ISSI", constant(ISSI, supported_issi_dw0=1 << 1)), 0x10B: Row("SET_ISSI"),
    0x203: Row("QUERY_SPECIAL_CONTEXTS", constant(SPECIAL_CONTEXTS, resd_lkey=0x100)),
    0x80D: Row("NOP"),
    # The port.
    0x750: Row("QUERY_VPORT_STATE", query_vport_state), 0x751: Row("MODIFY_VPORT_STATE"),
    0x754: Row("QUERY_NIC_VPORT_CONTEXT", of_chosen_vport(query_vport_context)),
    0x755: Row("MODIFY_NIC_VPORT_CONTEXT"), 0x752: Row("QUERY_ESW_VPORT_CONTEXT"),
    0x753: Row("MODIFY_ESW_VPORT_CONTEXT"), 0x740: Row("QUERY_ESW_FUNCTIONS"),
    0x761: Row("SET_ROCE_ADDRESS"), 0x765: Row("QUERY_HCA_VPORT_PKEY"),
    0x829: Row("SET_L2_TABLE_ENTRY"), 0x82B: Row("DELETE_L2_TABLE_ENTRY"),
    0x840: Row("CREATE_LAG", set_lag_state(1)), 0x841: Row("MODIFY_LAG"), 0x842: Row("QUERY_LAG", query_lag),
    0x843: Row("DESTROY_LAG", set_lag_state(0)), 0x844: Row("CREATE_VPORT_LAG"), 0x845: Row("DESTROY_VPORT_LAG"),
    # Queues.
    0x301: Row("CREATE_EQ", create_event_queue), 0x302: Row("DESTROY_EQ", destroy_event_queue),
    0x400: Row("CREATE_CQ", create_completion_queue), 0x401: Row("DESTROY_CQ"), 0x403: Row("MODIFY_CQ"),
    0x904: Row("CREATE_SQ", create_send_queue), 0x905: Row("MODIFY_SQ"), 0x906: Row("DESTROY_SQ", destroy_send_queue),
    **pair(0x908, "CREATE_RQ", "DESTROY_RQ", 2), 0x909: Row("MODIFY_RQ"),
    **pair(0x500, "CREATE_QP", "DESTROY_QP"), 0x502: Row("RST2INIT_QP"), 0x503: Row("INIT2RTR_QP"),
    0x504: Row("RTR2RTS_QP"), 0x505: Row("RTS2RTS_QP"), 0x507: Row("2ERR_QP"), 0x50A: Row("2RST_QP"),
    0x50B: Row("QUERY_QP"),
    **pair(0x700, "CREATE_SRQ", "DESTROY_SRQ"), **pair(0x705, "CREATE_XRC_SRQ", "DESTROY_XRC_SRQ"),
    **pair(0x90C, "CREATE_RMP", "DESTROY_RMP", 2),
    # Steering.
    **pair(0x900, "CREATE_TIR", "DESTROY_TIR", 2), 0x901: Row("MODIFY_TIR"),
    **pair(0x912, "CREATE_TIS", "DESTROY_TIS", 2), 0x913: Row("MODIFY_TIS"),
    **pair(0x916, "CREATE_RQT", "DESTROY_RQT", 2), 0x917: Row("MODIFY_RQT"),
    0x92F: Row("SET_FLOW_TABLE_ROOT"), 0x93C: Row("MODIFY_FLOW_TABLE"),
    **pair(0x930, "CREATE_FLOW_TABLE", "DESTROY_FLOW_TABLE"), **pair(0x933, "CREATE_FLOW_GROUP", "DESTROY_FLOW_GROUP"),
    **pair(0x940, "ALLOC_MODIFY_HEADER_CONTEXT", "DEALLOC_MODIFY_HEADER_CONTEXT"),
    0x936: Row("SET_FLOW_TABLE_ENTRY"), 0x938: Row("DELETE_FLOW_TABLE_ENTRY"),
    # Other objects.
    0x771: Row("ALLOC_Q_COUNTER", lend("Q_COUNTER")), 0x772: Row("DEALLOC_Q_COUNTER", take_back("Q_COUNTER")),
    0x802: Row("ALLOC_UAR", lend("UAR")), 0x803: Row("DEALLOC_UAR", take_back("UAR")),
    **pair(0x200, "CREATE_MKEY", "DESTROY_MKEY", 2), **pair(0x800, "ALLOC_PD", "DEALLOC_PD"),
    **pair(0x80E, "ALLOC_XRCD", "DEALLOC_XRCD"), **pair(0x816, "ALLOC_TRANSPORT_DOMAIN", "DEALLOC_TRANSPORT_DOMAIN"),
    **pair(0x939, "ALLOC_FLOW_COUNTER", "DEALLOC_FLOW_COUNTER"), **pair(0xA08, "CREATE_UMEM", "DESTROY_UMEM", 2),
    **pair(0xA04, "CREATE_UCTX", "DESTROY_UCTX", 2),
}
OPCODES = {row.name: opcode for opcode, row in COMMANDS.items()}
# A command that makes or destroys an object of the caller's own does not count as a write.
NOT_WRITES = "QUERY_", "NOP", "CREATE_", "DESTROY_", "ALLOC_", "DEALLOC_"


class Command:
    """A command that the driver has posted. `deliver(reply)` completes it."""

    def __init__(self, function, mailbox, reply_length, deliver):
        self.function, self.mailbox, self.reply_length, self.deliver = function, mailbox, reply_length, deliver
        self.posted = time.monotonic()
        self.opcode, self.uid, self.op_mod = (field.get(mailbox) for field in vars(REQUEST).values())
        self.row = COMMANDS.get(self.opcode, Row("UNKNOWN", unknown))
        self.name = self.row.name
        self.register = self.group = self.priority = None
        self.writes = not self.name.startswith(NOT_WRITES)
        self.clears = bool(self.row.clear and self.row.clear.get(mailbox))
        if self.name.startswith("ACCESS_REG"):
            vars(self).update(registers.describe(mailbox, self.op_mod))

    def facts(self):
        """What the log records, and what a fault can match.

        The kernel's uid is 0, and each DEVX context and each open of fwctl has its own. `writes` is true for a write
        of a register or a setting, but not for making or destroying an object. `clears` is only logged.
        """
        names = "name", "opcode", "uid", "op_mod", "register", "group", "priority", "writes", "clears"
        return {"function": self.function.number} | {name: getattr(self, name) for name in names}
