"""Ports for the servers of tests."""

from rota_local import ports

# Neither the kernel nor an embedded stack picks from these.
_PORTS = range(10000, 20000)


def free_port() -> int:
    """This process's for as long as it lives."""
    return ports.free_port(among=_PORTS)
