"""Keep what is meant for this machine on this machine."""

import os
import socket
from ipaddress import ip_address
from urllib.parse import urlsplit


def bypass_proxy_for_loopback(url: str) -> None:
    """Add the address's host to `no_proxy` if it is this machine.

    HTTP libraries would send its requests, with any key, to the proxy that the environment names.
    """
    host = urlsplit(url).hostname or ""
    exempt = os.environ.get("no_proxy", os.environ.get("NO_PROXY", ""))
    if exempt != "*" and host not in exempt.split(",") and _is_loopback(host):
        os.environ["no_proxy"] = f"{exempt},{host}".lstrip(",")


def _is_loopback(host: str) -> bool:
    if f".{host}".rstrip(".").endswith(".localhost"):
        return True
    try:
        addresses = [ip_address(found[4][0]) for found in socket.getaddrinfo(host, None)]
    except (OSError, UnicodeError):
        return False
    plain = [getattr(address, "ipv4_mapped", None) or address for address in addresses]
    return all(address.is_loopback or address.is_unspecified for address in plain)
