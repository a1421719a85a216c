"""Fonts draw some Chinese characters and radicals with one glyph, and a PDF may name it as the radical."""

import re
import unicodedata
from collections.abc import Sequence

# Unicode's Equivalent_Unified_Ideograph for the supplement, from U+2E80 on. NFKC knows only the Kangxi block.
_SUPPLEMENT = (
    "⺀厂乛乚乙亻冂𠘨刀刂卜㔾小小兀尣尢𡯂巳幺彑彐忄心扌攵\u2e9a旡日月歺母民氵氺灬爫爫丬牛"
    "犭王𤴔目示礻𥫗糹纟罓罒㓁冗𦉫羊𦍌𦍋耂肀聿肉𦥑艹艹艹虎衤覀西见角𧢲讠贝𧾷车辶辶辶邑"
    "钅長镸长门𨸏阝雨青韦页风飞食𩙿飠饣𩠐马骨鬼鱼鸟卤麦黄黾斉齐歯齿竜龙龜亀龟"
)
_LOOK_ALIKES = (*range(0x2F00, 0x2FD6), *range(0xF900, 0xFADA))
_CHARACTERS = dict(enumerate(_SUPPLEMENT, 0x2E80)) | {
    code: unicodedata.normalize("NFKC", chr(code)) for code in _LOOK_ALIKES
}
# The Kangxi radicals stand for the old forms, which only Traditional Chinese still writes.
_SIMPLIFIED = str.maketrans("⼾⿈⾭⿊", "户黄青黑")
_JAPANESE = str.maketrans("⼾⿈⾭⿊", "戸黄青黒")
_TRADITIONAL = str.maketrans("⾭", "青")
_KANA = re.compile("[\u3041-\u3096]")
_RADICAL = re.compile("[\u2e80-\u2fd5\uf900-\ufad9]")


def as_characters(pages: Sequence[str]) -> list[str]:
    text = "".join(pages)
    if not _RADICAL.search(text):
        return list(pages)
    used = "".join(set(text.translate(_CHARACTERS)) - set("戶黃靑"))
    is_traditional = len(used.encode("big5", "ignore")) > len(used.encode("gb2312", "ignore"))
    is_japanese = 20 * len(_KANA.findall(text)) > len(text)
    table = _CHARACTERS | (_JAPANESE if is_japanese else _TRADITIONAL if is_traditional else _SIMPLIFIED)
    return [page.translate(table) for page in pages]
