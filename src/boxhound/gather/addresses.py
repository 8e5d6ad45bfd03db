"""Which addresses a stranger's link may lead to."""

import socket
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any

from yarl import URL

from boxhound.gather.failures import FetchError
from boxhound.outcomes import Outcome

_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")
_PROTOCOL_ASSIGNMENTS = ip_network("192.0.0.0/24")  # older Pythons call most of it global


def is_public(address: str) -> bool:
    """False for private, loopback, link-local, shared, reserved and multicast addresses, however they are wrapped."""
    try:
        ip = ip_address(address)
    except ValueError:
        return False
    if isinstance(ip, IPv6Address):
        inner = IPv4Address(ip.packed[-4:]) if ip in _NAT64 else ip.ipv4_mapped or ip.sixtofour
        return is_public(str(inner)) if inner else ip in _GLOBAL_UNICAST and ip.is_global
    return ip.is_global and not ip.is_multicast and ip not in _PROTOCOL_ASSIGNMENTS


def require_public(address: str) -> None:
    if not is_public(address):
        raise FetchError(Outcome.REFUSED, "it is at a private address; to allow that, pass --allow-private-hosts")


def public_socket(resolved: tuple[Any, ...]) -> socket.socket:
    """Sees the very address about to be dialled, so a name cannot pass the check and then resolve elsewhere."""
    family, kind, protocol, _, address = resolved
    require_public(address[0])
    return socket.socket(family, kind, protocol)


def web_url(text: str, base: URL | None = None) -> URL:
    try:
        url = base.join(URL(text)) if base else URL(text)
        if url.scheme in ("http", "https") and url.host and url.port:
            return url
    except ValueError:
        pass
    raise FetchError(Outcome.REFUSED, f"it {'redirects to what ' if base else ''}is not an http or https address")
