"""Hosts by name, by network and by class of address. No name is ever looked up."""

import socket
import unicodedata
from collections.abc import Iterable
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from urllib.parse import unquote

from codescan.documents import unknown
from codescan.effects import Request
from codescan.holes import ANY, HOLE, PLAIN, WIDE, has_holes, is_wide
from codescan.policy.globs import MAYBE, NO, YES, Match, Words, check_name

_Address = IPv4Address | IPv6Address

_LOOPBACK = ("127.0.0.0/8", "0.0.0.0/8", "::/127", "localhost", "*.localhost", "localhost.localdomain", "ip6-localhost")
_LINK_LOCAL = ("169.254.0.0/16", "fe80::/10", "metadata", "metadata.google.internal", "instance-data")
_PRIVATE = ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "192.0.0.0/24", "198.18.0.0/15")
_CLASSES = {
    "$LOOPBACK": _LOOPBACK,
    "$LINK_LOCAL": _LINK_LOCAL,
    "$PRIVATE": (*_LOOPBACK, *_LINK_LOCAL, *_PRIVATE, "fc00::/7", "fec0::/10", "*.internal", "*.local"),
}
_CARRY_IPV4 = (IPv6Network("::ffff:0:0/96"), IPv6Network("64:ff9b::/96"), IPv6Network("::/96"))


class Host:
    """A request's host in its one canonical spelling, so that `0x7f.1` is `127.0.0.1`."""

    def __init__(self, request: Request) -> None:
        self.name, self.address = _canonical(request.host)
        self.unknown = is_wide(self.name)
        # What the known part says, taking the holes first as empty and then as parts of the name.
        fillings = ("", PLAIN) if self.unknown else ()
        self.hints = [_canonical(Request(WIDE.sub(filling, request.url)).host) for filling in fillings]
        if self.unknown:
            self.name = ANY


def _canonical(host: str) -> tuple[str, _Address | None]:
    if "%" in host:
        host = host.partition("%")[0] if ":" in host else unquote(host).lower()
    if not host.isascii():
        visible = "".join(letter for letter in host if unicodedata.category(letter) != "Cf")
        host = unicodedata.normalize("NFKC", visible).lower().replace("\u3002", ".")
    host = "".join(host.split()).rstrip(".")
    address = _address(host)
    return (str(address) if address else host), address


def _address(host: str) -> _Address | None:
    try:
        if ":" not in host:
            return IPv4Address(socket.inet_aton(host)) if host[:1].isdigit() else None
        address = IPv6Address(host)
    except (OSError, ValueError):
        return None
    if int(address) > 1 and any(address in network for network in _CARRY_IPV4):
        return IPv4Address(int(address) & 0xFFFFFFFF)
    return address.sixtofour or address


class HostSet:
    """The patterns of one key."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self._networks: list[IPv4Network | IPv6Network] = []
        self._confines = False
        names = []
        for pattern in patterns:
            if pattern.startswith("$") and pattern not in _CLASSES:
                raise ValueError(unknown("class of address", pattern, _CLASSES))
            if check_name(pattern).startswith("."):
                raise ValueError(f"`{pattern}` matches no host: write `*{pattern}`")
            self._confines |= pattern == "*" or pattern in _CLASSES
            for member in _CLASSES.get(pattern, (pattern,)):
                if "/" in member or ":" in member or "@" in member:
                    self._networks.append(_network(member))
                else:
                    names.append(_canonical(member.lower())[0])
        self._names = Words(names)

    def covers(self, host: Host) -> Match:
        return self._match(host.name, host.address)

    def meets(self, host: Host) -> Match:
        """Like `covers`, except that an unknown host is no reason to suspect one particular name."""
        if not host.unknown or self._confines:
            return self.covers(host)
        return MAYBE if any(self._match(*hint) is YES for hint in host.hints) else NO

    def _match(self, name: str, address: _Address | None) -> Match:
        if address and any(address in network for network in self._networks):
            return YES
        could_be_address = self._networks and has_holes(name) and _could_be_address(name)
        return self._names.match(name) or (MAYBE if could_be_address else NO)


def _could_be_address(name: str) -> bool:
    return ":" in name or set(HOLE.sub("", name)) <= set("0123456789abcdefx.")


def _network(pattern: str) -> IPv4Network | IPv6Network:
    try:
        if "/" in pattern:
            return ip_network(pattern)
        return ip_network(_address(pattern) or ip_address(pattern))
    except ValueError:
        raise ValueError(
            f"`{pattern}` is neither a host nor a network such as `10.0.0.0/8`: leave out any scheme, port and path"
        ) from None
