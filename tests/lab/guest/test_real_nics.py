"""The ethtool source on a real driver."""
import pytest

from rig import E1000, ethtool_statistics, watching
from support.product import dump


@pytest.mark.kernel("6.12")
def test_an_ordinary_nic_named_by_its_pci_address_gives_what_ethtool_prints(wire, tmp_path):
    wire.ping_pong(10)
    (with_roles,) = (frame for frame in dump("--count", 1, "--device", "rxe1") if frame["source"] == "ethtool")
    assert "tx_packets" in with_roles["values"] and "tx_timeout_count" not in with_roles["values"]
    wire.remove()
    with watching(tmp_path, "--device", E1000.pci_address) as reader:
        frame = reader.sees(f"{E1000.netdev}/1/ethtool", lambda values: values == ethtool_statistics(E1000.netdev))
    assert frame["roles"]["wire_tx_packets"] >= 20
