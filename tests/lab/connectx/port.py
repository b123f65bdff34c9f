"""The settings of a physical port."""
from dataclasses import dataclass

FEC_MODES = {"off": 1 << 0, "baser": 1 << 1, "rs": 1 << 7}  # As bits of PPLM; "rs" is RS(544,514).
TRUST_PCP = 1


@dataclass
class Port:
    cable_in: bool = True
    enabled: bool = True
    mtu: int = 1522
    pfc_mask: int = 1 << 3
    global_pause: bool = False
    fec: int = FEC_MODES["rs"]
    trust: int = TRUST_PCP
    dscp_priorities: tuple = tuple(dscp >> 3 for dscp in range(64))
    rp_ai_rate: int = 5
    module_temperature: float = 48

    @property
    def up(self):
        return self.cable_in and self.enabled
