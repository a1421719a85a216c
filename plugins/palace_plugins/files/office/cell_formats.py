"""A spreadsheet's number as its cell shows it: 0.15 is 15%, and 45356 is a day in 2024."""

import re
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal, InvalidOperation
from functools import lru_cache

BUILT_IN = {
    1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 9: "0%", 10: "0.00%", 22: "ymd h:mm", 37: "#,##0",
    38: "#,##0", 39: "#,##0.00", 40: "#,##0.00", 45: "h:mm:ss", 46: "[h]:mm:ss", 47: "mm:ss.0",
    # Those from 27 up are the dates and times of Chinese, Japanese and Korean.
    **dict.fromkeys((14, 15, 16, 17, *range(27, 32), 36, *range(50, 55), 57, 58), "ymd"),
    **dict.fromkeys((18, 20, 32, 34, 55), "h:mm"),
    **dict.fromkeys((19, 21, 33, 35, 56), "h:mm:ss"),
}  # fmt: skip
_TOKEN = re.compile(r'"[^"]*"|\\.|[_*].|\[[^\]]*\]|General|[eE][+-]|.', re.S | re.I)
_ELAPSED = re.compile(r"\[(?:h+|m+|(s+))\]", re.I)
_CALENDAR = re.compile(r"[ymdhs]|aaa|^[^0#?]*[eg][^0#?]*$")  # `aaa` is a weekday, and `ge` an era's year
_DECIMALS = re.compile(r"(?<=\.)0{1,6}")
_EXACT = Context(prec=400, rounding=ROUND_HALF_UP)
_DAY = 86400


def shown(stored: str, code: str, from_1904: bool = False) -> str:
    """A date is always written year first. A format that is not understood gives the number in full."""
    try:
        value = Decimal(stored if stored.isdecimal() else f"{float(stored):.15g}")
        if code in ("", "General"):
            return f"{value:f}"
        positive, *others = _sections(code)
        tokens = others[0] if value < 0 and others and others[0] else positive
        marks = "".join(token for token in tokens if len(token) == 1).lower()
        if elapsed := next(filter(None, map(_ELAPSED.fullmatch, tokens)), None):
            return _clock(_seconds(value, marks), "s" in marks or bool(elapsed[1]))
        if _CALENDAR.search(marks):
            return _moment(value, marks, from_1904)
        is_special = "/" in marks or any(token.lower() in ("e+", "e-") for token in tokens)
        return f"{value:f}" if is_special else _number(value, tokens, has_sign=tokens is positive)
    except (ValueError, InvalidOperation, OverflowError):
        return stored


@lru_cache(maxsize=1024)
def _sections(code: str) -> list[list[str]]:
    """For positive numbers, then for negative ones."""
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code[:300]):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return sections


def _seconds(days: Decimal, marks: str) -> Decimal:
    decimals = _DECIMALS.search(marks)
    return _EXACT.quantize(days * _DAY, Decimal(1).scaleb(-len(decimals[0]) if decimals else 0))


def _moment(days: Decimal, marks: str, from_1904: bool) -> str:
    seconds = _seconds(days, marks)
    of_day = (seconds % _DAY + _DAY) % _DAY
    has_time = "h" in marks or "s" in marks
    if has_time and "y" not in marks and "d" not in marks:
        return _clock(of_day, "s" in marks)
    # Excel counts a 29 February 1900 that never was.
    start = datetime(1904, 1, 1) if from_1904 else datetime(1899, 12, 30 + (days < 60))
    day = (start + timedelta(seconds=float(seconds))).date().isoformat()
    return f"{day} {_clock(of_day, 's' in marks)}" if has_time else day


def _clock(seconds: Decimal, with_seconds: bool) -> str:
    minutes, rest = divmod(abs(seconds), 60)
    return f"{'-' * (seconds < 0)}{minutes // 60:02}:{minutes % 60:02}" + (
        f":{'0' * (rest < 10)}{rest:f}" if with_seconds else ""
    )


def _number(value: Decimal, tokens: list[str], has_sign: bool) -> str:
    places = [at for at, token in enumerate(tokens) if token in "0#?" or token.lower() == "general"]
    if not places:
        return f"{value:f}"
    before, pattern, after = (
        tokens[: places[0]],
        "".join(tokens[places[0] : places[-1] + 1]),
        tokens[places[-1] + 1 :],
    )
    if before[-1:] == ["."]:
        before, pattern = before[:-1], f".{pattern}"
    if after[:1] == [","]:  # in thousands, which the whole number says more plainly
        return f"{value:f}"
    size = abs(value) * 100 ** tokens.count("%")
    if not re.fullmatch(r"[0#?,.]+|(?i:general)", pattern):
        return _masked(size, tokens) if size == int(size) and "." not in tokens else f"{value:f}"
    lead, tail = "".join(map(_literal, before)), "".join(map(_literal, after))
    # A negative number that is only shown in red would pass for a positive one.
    sign = "-" * (value < 0 and (has_sign or not any(mark in lead + tail for mark in "-(−▲△")))
    return f"{sign}{lead}{_digits(size, pattern)}{tail}".strip()


def _digits(size: Decimal, pattern: str) -> str:
    if pattern.isalpha():
        return f"{size:f}"
    whole, _, decimals = pattern.partition(".")
    rounded = _EXACT.quantize(size, Decimal(1).scaleb(-len(decimals)))
    front, _, back = format(rounded, ",f" if "," in whole else "f").partition(".")
    back = back.rstrip("0").ljust(decimals.count("0"), "0")
    return front.zfill(whole.count("0")) + f".{back}" * bool(back)


def _masked(size: Decimal, tokens: list[str]) -> str:
    """Such as a telephone number: `000-0000`."""
    digits, pieces = list(str(int(size))), []
    first = next(at for at, token in enumerate(tokens) if token in "0#?")
    for at, token in reversed(list(enumerate(tokens))):
        if token not in "0#?":
            pieces.append(_literal(token))
        elif at == first and digits:
            pieces.append("".join(digits))
        else:
            pieces.append(digits.pop() if digits else "0" * (token == "0"))
    return "".join(reversed(pieces)).strip()


def _literal(token: str) -> str:
    if token.startswith("[$"):
        return token[2:-1].partition("-")[0]
    if len(token) > 1 and token[0] in '"\\':
        return token[1:-1] if token[0] == '"' else token[1]
    return token if len(token) == 1 and token != "@" else ""
