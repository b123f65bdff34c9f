"""Traces a command with strace, and finds the system calls that could change a device."""
import re
import subprocess

from support import product

CALLS = "open,openat,creat,mmap,mprotect,ioctl,sendto,sendmsg,socket,init_module,finit_module,iopl,ioperm"
# RDMA_NL_NLDEV's GET, PORT_GET, SYS_GET, RES_QP_GET, GET_CHARDEV, STAT_GET and STAT_GET_STATUS.
NETLINK_QUERIES = {5 << 10 | command for command in (1, 5, 6, 10, 15, 17, 24)}
# By type and the command in the first bytes: CTRL_CMD_GETFAMILY; RTM_GETDCB's IEEE_GET; ETHTOOL_MSG_FEC_GET, whose
# family is numbered when the kernel starts.
NETDEV_QUERIES = re.compile(r'nlmsg_type=(0x10 [^}]*}, "\\x03|0x4e [^}]*}, "\\x00\\x15|0x[12]\w [^}]*}, "\\x1d\\x01)')
# strace does not show an ethtool command. The double in unit/ethtool fails on any but the reads.
IOCTL_QUERIES = re.compile(r"SIOCGIF\w+|TCGETS|TIOCGWINSZ|SIOCETHTOOL")


def trace(directory, *args, status=0, preload=None, **options):
    """Its calls, one a line, with paths for descriptors and with what it sent in hexadecimal."""
    stem = directory / "calls"
    variables = ["-E", f"LD_PRELOAD={preload}"] if preload else []
    tracer = ["strace", "--seccomp-bpf", "-ff", "-yy", "-x", "-s", "256"]  # Only the listed calls stop it.
    result = subprocess.run([*tracer, "-o", stem, "-e", f"trace={CALLS}", *variables,
                             *product.command(*args)], capture_output=True, text=True, timeout=product.PATIENCE,
                            **options)
    assert result.returncode == status, result.stderr
    calls = []
    for path in directory.glob("calls.*"):
        calls += path.read_text().splitlines()
        path.unlink()
    return calls


def netlink_type(call):
    """That of a request sent to the RDMA subsystem, or None."""
    # Where the kernel lacks netlink_diag, strace shows an inode instead of the protocol.
    if not re.match(r"send(to|msg)\(\d+<NETLINK:\[(RDMA|\d)", call):
        return None
    found = re.search(r"nlmsg_type=(0x[0-9a-f]+)", call)
    return int(found[1], 16) if found else -1


def is_harmful(call, sysfs):
    name = call.partition("(")[0]
    of_a_device = re.search(rf'["<]({re.escape(str(sysfs))}|/sys|/proc/sys|/dev/mem|/dev/vfio)[/">]', call)
    if name in ("open", "openat", "creat"):
        return bool(of_a_device and re.search("O_WRONLY|O_RDWR|O_TRUNC|O_CREAT|^creat", call))
    if name == "mmap":
        return bool(of_a_device) and "PROT_WRITE" in call
    if name == "ioctl":
        return not IOCTL_QUERIES.search(call)
    if name in ("sendto", "sendmsg"):
        return netlink_type(call) not in NETLINK_QUERIES and not NETDEV_QUERIES.search(call)
    return name in ("init_module", "finit_module", "iopl", "ioperm")


def harm_in(calls, sysfs="/sys"):
    return [call for call in calls if is_harmful(call, sysfs)]
