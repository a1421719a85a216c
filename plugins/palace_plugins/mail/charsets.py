"""What the charset that a mail declares means."""

import re

from palace_core import Entry

# These spell any script in ASCII, so nothing but the label tells them. Browsers no longer know them.
_SEVEN_BIT = {
    "utf-7": "utf-7",
    "unicode-1-1-utf-7": "utf-7",
    "hz-gb-2312": "hz",
    "iso-2022-kr": "iso-2022-kr",
    "iso-2022-jp": "iso-2022-jp-ext",
    "iso-2022-jp-2": "iso-2022-jp-2",
}
_NO_STATEMENT = {"us-ascii", "ascii"}
_CHINESE = {"gb2312", "gbk", "gb18030", "cp936", "x-gbk"}
_TWO_BYTE_UTF8 = re.compile(rb"(?:[\0-\x7f]|[\xc2-\xdf][\xa1-\xbf])*+")


def decode(host: Entry, data: bytes, charset: str | None) -> str:
    label = (charset or "").lower().partition("*")[0].strip()  # a language may follow the star
    # 谢谢 and 郑伟 in GBK happen to be well-formed UTF-8 too, which would outrank the label.
    if label in _CHINESE and _TWO_BYTE_UTF8.fullmatch(data):
        data = data.decode("gb18030").encode("utf-8-sig")
    elif label in _SEVEN_BIT and data.isascii():
        data = data.decode(_SEVEN_BIT[label], "replace").encode("utf-8-sig", "replace")
    return host.decode(data, None if label in _NO_STATEMENT else label)
