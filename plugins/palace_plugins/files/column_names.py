"""Whether a table's first row names its columns, or is a row like the others."""

import re
from collections.abc import Sequence

_VALUE = re.compile(r"[-+(−]?[$€£¥￥]? ?\d[\d.,:/ T'-]*(?:[%€$元)Z]|[eE][+-]?\d+)?|(?i:true|false)")
_ADDRESS = re.compile(r"\w@\w[\w-]*\.\w|://")
_USUAL = re.compile(
    r"(?i)(?:.*[ _-])?(?:name|id|title|type|date|status|city|country|address|e-?mail|phone|role|company"
    r"|department|owner|category|description|value|note|comment|answer|definition|meaning|text|url|age)s?"
    r"|.{0,4}(?:姓名|名称|编号|类型|日期|状态|城市|地址|电话|邮箱|部门|职位|备注|说明|内容|答案|性别|年龄)"
)
LONGEST_NAME = 80
Cells = dict[int, str]


def is_name(text: str) -> bool:
    return len(text) < 4 * LONGEST_NAME and not _VALUE.fullmatch(text.strip("~"))


def heads(row: Cells, body: Sequence[Cells], could_be_marked: bool) -> bool:
    """For a row of words that nothing marks as a header. With no evidence either way, it is one."""
    body = [cells for cells in body if cells != row]
    columns = [(top, below) for at, top in row.items() if (below := [c[at] for c in body if at in c])]
    is_pair = len(columns) == len(row) == 2 and not _USUAL.fullmatch(columns[1][0])
    if is_pair and _are_labels(*columns[0]):
        return False
    if any(is_name(top) and 2 * sum(map(is_name, below)) < len(below) for top, below in columns):
        return True
    usual = sum(bool(_USUAL.fullmatch(top)) for top in row.values())
    if 2 * usual > len(row):
        return True
    if (is_pair and could_be_marked) or any(_is_one_of(top, below) for top, below in columns):
        return False
    # Names are written alike. Values are written like the rest of their column.
    is_mixed = len({top[0].isupper() for top in row.values() if top[0].lower() != top[0].upper()}) > 1
    return bool(usual) or not (is_mixed and all(_shape(top) in map(_shape, below) for top, below in columns))


def _are_labels(top: str, below: list[str]) -> bool:
    """As down the left of a form."""
    first, *others = (text.endswith((":", "：")) or bool(_USUAL.fullmatch(text)) for text in (top, *below))
    return first and 2 * sum(others) >= len(others)


def _is_one_of(top: str, below: list[str]) -> bool:
    is_code = any(map(str.isdigit, top)) and all(_shape(text) == _shape(top) for text in below)
    return top in below or is_code or bool(_ADDRESS.search(top))


def _shape(text: str) -> str:
    """`Ann Lee` is `Aa Aa`, and `INV-204` is `A-9`."""
    kinds = (
        "9" if c.isdigit() else "A" if c.isupper() else "a" if c.isalpha() else c for c in text[:LONGEST_NAME]
    )
    return re.sub(r"(.)\1+", r"\1", "".join(kinds))
