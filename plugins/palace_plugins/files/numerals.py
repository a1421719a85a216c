"""The numbers of a list, in the ways that documents count."""

_ROMAN = {
    1000: "m", 900: "cm", 500: "d", 400: "cd", 100: "c", 90: "xc", 50: "l", 40: "xl", 10: "x", 9: "ix",
    5: "v", 4: "iv", 1: "i",
}  # fmt: skip
_CHINESE = {"一": ("零一二三四五六七八九", "十百千"), "壹": ("零壹贰叁肆伍陆柒捌玖", "拾佰仟")}
_SERIES = {
    "①": "①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳",
    "甲": "甲乙丙丁戊己庚辛壬癸",
    "子": "子丑寅卯辰巳午未申酉戌亥",
    "ア": "アイウエオカキクケコサシスセソタチツテトナニヌネノハヒフヘホマミムメモヤユヨラリルレロワヲン",
    "イ": "イロハニホヘトチリヌルヲワカヨタレソツネナラムウ",
    "가": "가나다라마바사아자차카타파하",
    "а": "абвгдежзиклмнопрстуфхцчшщыэюя",
}


def numeral(count: int, first: str) -> str:
    """`first` is how the style writes one: `1`, `01`, `a`, `A`, `i`, `I`, `一`, `①`, `1st`."""
    if not 0 < count < 4000:
        return str(count)
    if first.isupper() and first.lower() in ("a", "i", "а"):
        return numeral(count, first.lower()).upper()
    if first == "a":
        return chr(ord("a") + (count - 1) % 26) * ((count + 25) // 26)
    if first == "i":
        return _roman(count)
    if first == "1st":
        return (
            f"{count}{'th' if count % 100 // 10 == 1 else {1: 'st', 2: 'nd', 3: 'rd'}.get(count % 10, 'th')}"
        )
    if first in _CHINESE:
        return _chinese(count, *_CHINESE[first])
    return _SERIES.get(first, "")[count - 1 : count] or str(count).zfill(2 if first == "01" else 1)


def _roman(count: int) -> str:
    text = ""
    for worth, letters in _ROMAN.items():
        times, count = divmod(count, worth)
        text += letters * times
    return text


def _chinese(count: int, digits: str, powers: str) -> str:
    text = ""
    for place, digit in zip(range(len(str(count)) - 1, -1, -1), map(int, str(count)), strict=True):
        if digit:
            text += digits[digit] + ("", *powers)[place]
        elif not text.endswith(digits[0]):
            text += digits[0]
    return text.rstrip(digits[0]).removeprefix("一" if count // 10 == 1 else "")
