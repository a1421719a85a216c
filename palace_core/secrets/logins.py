"""Credentials that are known by their place: in a URL, in a header, in a call or command that logs in."""

import re
from base64 import b64decode
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from palace_core.secrets.randomness import is_placeholder, is_random

Span = tuple[int, int]

# Each pattern begins with a literal, which the regex engine finds at the speed of a substring search.
_URL = r"""://([^\s/:\[\]"'`<>,|\\]{0,64}+):(?=([^\s"'`<>\\]{3,300}+))"""
_HOST = re.compile(r"@(?:\[[0-9a-fA-F:]+\]|[\w.$%{}()-]*+)(:\d+)?(?![@:])")
_PORT = re.compile(r"\d{1,5}[/,;?#|)\]&]|[$%{<]\{?\(?\w*port", re.IGNORECASE)
_WEB_SCHEMES = ("http", "https", "ws", "wss", "ftp", "file", "ssh", "git")
_BASIC = r"(?:asic|ASIC) ++([A-Za-z0-9+/]{8,}+={0,2})"
_SCHEME_VALUE = r" ++([A-Za-z0-9_.~+/=:-]{16,}+)"
_AUTHORIZATION = (
    r"""(?:uthorization|UTHORIZATION)[\\"'`\] \t]{0,4}+(?:=>|[:=,(])\s{0,40}+"""
    r"""(?:\w{1,20}\()?[a-z]?[\\"'`]{0,2}+"""
    r"(?:[A-Za-z][\w-]{1,24} ++(?=[\w+/]))?([A-Za-z0-9_.~+/=:-]{16,}+)"
)
_SCHEMES = (
    "earer",
    "EARER",
    *(f"""{word}(?<=["'`]{word})""" for word in ("Token", "token", "Bot", "ApiKey")),
)
_USER_FLAG = r""" (?:-u|--user)[ =]?["']?([\w.@+-]{1,64}):([^\s"']{4,200}+)"""
_SHORT_FLAG = r""" -p["']?([^\s"']{8,200}+)"""
_LITERAL = r"""["']([^\s"']{8,200}+)["']"""
_AFTER_A_USER = r"""[ \t]?[=:(][ \t(\[]{0,3}["'][^"'\n]{1,80}["'],\s{0,40}""" + _LITERAL
_GIVEN_AS_ONE = (
    *(word + _AFTER_A_USER for word in ("ogin", "uth", "uthenticate", "redentials?", "assword")),
    *(word + r"(?: \w+ \w+)? (?:BY|by) " + _LITERAL for word in ("IDENTIFIED", "identified")),
    r"SecureString(?: -String)? " + _LITERAL,
)
_WEB_CLIENT = re.compile(r"\b(?:curl|wget|https?)\b(?:[^\n|;]|\\\n)*\Z")
_DATABASE_CLIENT = re.compile(r"\b(?:mysql\w*|mariadb[\w-]*)\b[^\n|;]*\Z")
_STANDS_FOR_ONE = re.compile(
    r"(?i)[a-z_.-]*(?:pass|pwd|secret|token|key|credential)[a-z_.-]*|bar|baz|test|root|admin|postgres|[x*]+"
    r"|\$[a-z_.>-]+\d?|.*[$#]\{.*|.*\{[a-z_.]*\}.*"
)

_compiled = cache(re.compile)  # on first use, and found again sooner than `re` finds it


def spans(text: str) -> Iterator[Span]:
    for found in _compiled(_URL).finditer(text):
        is_web = text.endswith(_WEB_SCHEMES, 0, found.start())
        if end := _password_length(found[1], found[2], is_web):
            yield found.start(2), found.start(2) + end
    for found in _compiled(_BASIC).finditer(text):
        if _is_login(found[1]) or (text.endswith("B", 0, found.start()) and _is_key(found[1])):
            yield found.span(1)
    for pattern in (_AUTHORIZATION, *(scheme + _SCHEME_VALUE for scheme in _SCHEMES)):
        for found in _compiled(pattern).finditer(text):
            if _is_key(value := found[1].rstrip(".:")):
                yield found.start(1), found.start(1) + len(value)
    for pattern in _GIVEN_AS_ONE:
        yield from (
            found.span(1) for found in _compiled(pattern).finditer(text) if _is_key(found[1], shortest=12)
        )
    for found in _compiled(_USER_FLAG).finditer(text):
        # To docker and chown, `-u` names a user and a group.
        logs_in = _WEB_CLIENT.search(text, max(found.start() - 400, 0), found.start())
        if _is_password(found[1], found[2]) and (logs_in or _is_key(found[2])):
            yield found.span(2)
    for found in _compiled(_SHORT_FLAG).finditer(text):
        if _DATABASE_CLIENT.search(text, max(found.start() - 200, 0), found.start()) and _is_password(
            "", found[1]
        ):
            yield found.span(1)


def _password_length(user: str, rest: str, is_web: bool) -> int:
    """`rest` follows `scheme://user:`. A password may have `@` and `/` in it, and a port is no password."""
    hosts = [host for host in _HOST.finditer(rest.partition("://")[0]) if host.start()]
    plain = (host for host in hosts if "." in host[0] or host[1] or host is hosts[-1])
    likeliest = [host for host in plain if not _runs_on(rest, host, hosts)]
    password = rest[: likeliest[0].start()] if likeliest else ""
    if ("/" in password and is_web) or _PORT.match(password):
        is_address = "." in user or user == "localhost" or not is_random(password)
        return 0 if is_address else len(password)
    return len(password) if _is_password(user, password) else 0


def _runs_on(rest: str, host: re.Match[str], hosts: list[re.Match[str]]) -> bool:
    """Whether what looks like a host is more of the password: a later `@` follows more random characters."""
    later = next((other for other in hosts if other.start() > host.start()), None)
    return later is not None and is_random(rest[host.start() : later.start()])


def _is_password(user: str, password: str) -> bool:
    stands_for_one = _STANDS_FOR_ONE.fullmatch(password) or is_placeholder(password)
    return len(password) >= 4 and password != user and not (stands_for_one and not is_random(password))


def _is_key(value: str, shortest: int = 16) -> bool:
    return len(value) >= shortest and is_random(value)


def _is_login(encoded: str) -> bool:
    with suppress(ValueError):
        login = b64decode(encoded + "==").decode()
        user, _, password = login.partition(":")
        return login.isprintable() and ":" in login and (_is_password(user, password) or _is_key(user))
    return False
