"""Recognises credentials, so that they are masked before anything is stored or embedded."""

import re
from collections.abc import Iterator, Sequence

Edit = tuple[int, int, str]
MASK = "[secret masked]"
_SHORTEST = 12

_KEY_FILE = re.compile(
    r"(\.env(\.(?!example$|sample$|template$|dist$).*)?|.*\.env|\.envrc|[._]netrc|\.pgpass|\.pypirc|\.npmrc"
    r"|\.git-credentials|id_(rsa|dsa|ecdsa|ed25519)(?!.*\.pub$).*|.*\.(pem|key|p12|pfx|jks|keystore|ppk))",
    re.IGNORECASE,
)
_KEY_KINDS = ("api", "access", "secret", "private", "account", "auth")
_TOKEN = r"[A-Za-z0-9_-]"
_GAP = r"(?:[\s>\"',#]|\\[rn]){0,40}+"
# Each begins with a literal, which the regex engine finds at the speed of a substring search.
_TOKENS = [
    rf"sk-(?={_TOKEN}{{0,200}}[A-Z0-9]){_TOKEN}{{20,}}",
    r"sk_(?:live|test)_[A-Za-z0-9]{16,}",
    r"rk_(?:live|test)_[A-Za-z0-9]{16,}",
    r"whsec_[A-Za-z0-9+/=]{24,}",
    r"gh[pousr]_[A-Za-z0-9]{30,}",
    r"github_pat_[A-Za-z0-9_]{22,}",
    rf"glpat-{_TOKEN}{{20,}}",
    r"xox[abeoprs](?:\.xox[bp])?-[A-Za-z0-9-]{10,}",
    r"xapp-\d-[A-Za-z0-9-]{20,}",
    r"A[KS]IA[A-Z0-9]{16}(?![A-Za-z0-9])",
    rf"AIza{_TOKEN}{{30,}}",
    rf"ya29\.{_TOKEN}{{30,}}",
    rf"GOCSPX-{_TOKEN}{{20,}}",
    r"hf_[A-Za-z0-9]{30,}",
    r"gsk_[A-Za-z0-9]{40,}",
    r"xai-[A-Za-z0-9]{40,}",
    r"npm_[A-Za-z0-9]{36,}",
    rf"pypi-AgE{_TOKEN}{{40,}}",
    rf"SG\.{_TOKEN}{{16,64}}\.{_TOKEN}{{30,}}",
    r"do[opr]_v1_[a-f0-9]{64}",
    r"shp(?:at|ca|pa|ss)_[a-fA-F0-9]{32}",
    r"LTAI[A-Za-z0-9]{12,}",
    r"AKID[A-Za-z0-9]{32}",
    r"AGE-SECRET-KEY-1[A-Z0-9]{50,}",
    rf"eyJ(?<!{_TOKEN}eyJ){_TOKEN}{{8,}}+\.eyJ{_TOKEN}{{8,}}+\.{_TOKEN}{{8,}}",
]
# In these, the group is the secret.
_IN_CONTEXT = [
    rf"-----BEGIN [A-Z ]{{0,20}}PRIVATE KEY(?: BLOCK)?-----{_GAP}((?:{_GAP}(?:[A-Za-z0-9+/=]{{16,}}+"
    rf"|(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]*+|[A-Za-z0-9+/=]++(?={_GAP}(?:-----END|=))))++)",
    r"://[^\s/:@]{0,64}+:(?![$<{*%\[]|pass(?:word)?@)([^\s/@]{4,200}+)@",
    r"hooks\.slack\.com/services/([A-Za-z0-9/]{20,})",
    rf"/api/webhooks/\d+/({_TOKEN}{{40,}})",
    r"earer (?=[^\s\d]{0,60}\d)([A-Za-z0-9_.~+/=-]{20,})",
    r" (?:-u|--user) [\w.@-]{1,64}:(?![$<{]|\d+\b|pass(?:word)?\b)([^\s\"']{8,200})",
    r"uthorization: Basic ([A-Za-z0-9+/=]{12,})",
]
_NAMES = (
    "secret",
    "token",
    "pass(?:w(?:or)?d)?",
    "pwd",
    "密[码钥]",
    "令牌",
    *(f"{kind}[_ -]?key" for kind in _KEY_KINDS),
)
_GIVES = r"""["']?(?:[ \t]{0,4}(?::=|=>|[:=：>]|[是为][:：]?)[ \t]{0,4}| is:? )"""
_VALUE = r"""(?:["']([!#-&(-~]{12,200}+)["']|["']?([a-z0-9_+/=~!@#$%^&*.-]{12,}+)(?![(\[]))"""
_NAMED = [name + _GIVES + _VALUE for name in _NAMES]
_NAMED.append(r"--(?:token|password|secret|api-key) " + _VALUE)
_LOWER_ASCII = str.maketrans("ABCDEFGHIJKLMNOPQRSTUVWXYZ", "abcdefghijklmnopqrstuvwxyz")
_CODE_NAME = re.compile(r"[$@]?(?:[A-Za-z]{2,}+\d{0,3}+(?:[._/-]++|$))++")
_CAMEL_CASE = re.compile(r"[a-z]++(?:[A-Z][a-z]{2,}+\d{0,2}+)++")
_NOT_A_LITERAL = re.compile(r"^[~.]*/|^\$?[{<]|://|^[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\.?$")
_INSIDE_A_WORD = re.compile(r"(?<!\\)[A-Za-z0-9]")


def is_key_file(name: str) -> bool:
    return bool(_KEY_FILE.fullmatch(name))


def secret_edits(text: str) -> list[Edit]:
    """What to replace with what. Line breaks inside a secret stay, so line numbers hold."""
    edits: list[Edit] = []
    for start, end in sorted(_spans(text), key=lambda span: (span[0], -span[1])):
        if not edits or start >= edits[-1][1]:
            edits.append((start, end, MASK + "\n" * text.count("\n", start, end)))
    return edits


def edited(text: str, edits: Sequence[Edit]) -> str:
    parts, done = [], 0
    for start, end, new in edits:
        parts += [text[done:start], new]
        done = end
    return "".join([*parts, text[done:]])


def masked(text: str) -> str:
    return edited(text, secret_edits(text)) if len(text) >= _SHORTEST else text


def masked_value(name: str, value: str) -> str:
    """A value that is kept apart from its name, which may be all that shows it to be a secret."""
    if len(value) < _SHORTEST:
        return value
    lead = f"{name}: "
    edits = secret_edits(lead + value)
    return edited(
        value, [(max(a - len(lead), 0), b - len(lead), new) for a, b, new in edits if b > len(lead)]
    )


def _spans(text: str) -> Iterator[tuple[int, int]]:
    for pattern in map(re.compile, _TOKENS + _IN_CONTEXT):  # compiled on first use, and cached by `re`
        for found in pattern.finditer(text):
            inside_a_word = found.start() and _INSIDE_A_WORD.match(text, found.start() - 1)
            if pattern.groups or not inside_a_word:
                yield found.span(pattern.groups)
    lowered = text.lower()
    if len(lowered) != len(text):
        lowered = text.translate(_LOWER_ASCII)
    for named in _NAMED:
        for found in re.finditer(named, lowered):
            start, end = found.span(found.lastindex or 0)
            if _looks_random(text[start:end], quoted=found.lastindex == 1):
                yield start, end


def _looks_random(value: str, quoted: bool) -> bool:
    """Tells a credential from a path, a template, a UUID, or the name of a variable that holds one."""
    mixed = any(c.isdigit() for c in value) and any(c.isalpha() for c in value)
    is_code = (
        _CODE_NAME.fullmatch(value)
        or _NOT_A_LITERAL.search(value)
        or (not quoted and _CAMEL_CASE.fullmatch(value))
    )
    return mixed and len(set(value)) >= 8 and not is_code
