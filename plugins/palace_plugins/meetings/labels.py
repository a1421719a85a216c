"""What may name a speaker at the start of a line, and how much it looks like a name."""

import re
from typing import NamedTuple

_CHANGE = re.compile(r">>++\s*+|[-–—](?:\s++|(?=[^\W\d]|[\[(¿¡]))")
_ENCLOSED = re.compile(
    r"(?:\[([^\[\]]{1,60})\]|【([^【】]{1,30})】|[(（]([^()（）]{1,60})[)）]) ?([:：]?)\s*+"
)
_BEFORE_COLON = re.compile(
    r'([^:：!?！？。，；;"“”]{1,80}?) ?(?::(?:\s++|$|(?=[^\0-\x7f])|(?<=[^\0-\x7f]:))|：\s*+)'
)
_REMARK = re.compile(r" ?[(（\[][^()（）\[\]]*+[)）\]]| [|/–-] .*")
_NUMBERED = re.compile(r"(?:speaker|spk|participant|guest|说话人|发言人|讲话人|說話人|發言人)[ _-]?\w{1,3}")
_HAN = re.compile(r"[\u3400-\u9fff]")
_HAN_PHRASE = re.compile(
    r"[的了我你他她它们們这這吗呢吧]|^(?:第.|首先|其次|另外|所以|但是|然后|因为|如果|还有|最后|总)"
    r"|(?:[是说說问下即点个种句]|比如|例如|因为|认为|分为|注意|问题|原因|结论|结果|答案|备注|提示|时间|地点|主题|议题|目标|方案"
    r"|建议|决定|计划|例子|步骤|记住|提醒|警告|标题|日期|内容|任务|事项|音乐|掌声|笑声|鼓掌|^笑|音樂|掌聲)$"
)
_HAN_PERSON = re.compile(
    r"^[小老阿王李张張刘劉陈陳杨楊黄黃赵趙吴吳周徐孙孫马馬朱胡郭何林罗羅高郑鄭梁谢謝宋唐许許韩韓邓鄧冯馮曹彭曾肖"
    r"田董潘袁蔡蒋余于杜叶葉程魏苏蘇吕丁任卢姚沈钟姜崔谭陆范汪廖石金韦贾夏付方邹熊白孟秦邱侯江尹薛闫段雷龙黎史陶"
    r"贺毛郝顾龚邵万钱戴严欧]|(?:[人师師总總生员員者]|经理|嘉宾|客户)[ \dA-Z]*$"
)
_PARTICLES = {"de", "da", "di", "du", "del", "der", "den", "dos", "la", "le", "van", "von", "bin", "al", "y"}
# A label that begins with one of these opens a sentence, heads a point or describes a sound.
_NOT_NAMES = """
    the this that these those it it's its i i'm we we're you they my our your here here's there there's
    and but or if because then now well yes no ok okay what why how when where which let's please just also
    one two three first second third next last finally again remember look listen see say imagine honestly
    note notes nb ps warning caution important tip hint example step part chapter section lesson rule number
    question answer problem solution reason result results summary conclusion agenda topic title subject item
    action decision goal plan option update status reminder todo error fact point idea issue fix input output
    date time deadline location source link url quote definition pros cons bottom translation subtitles
    music applause laughter laughs laughing chuckles sighs gasps groans coughs cough cheering cheers silence
    inaudible indistinct unintelligible crosstalk noise pause static foreign blank_audio background clears
    whispers whispering shouting screams crying singing speaking sound door phone
"""
_OPENERS = set(_NOT_NAMES.split())


class Label(NamedTuple):
    name: str
    words: str
    """The rest of the line."""
    is_name: bool
    """Spelt as names are. If not, it may still be what someone typed into a meeting: `jsmith`, `iPad 2`."""
    is_phrase: bool
    """Words that a sentence puts before a colon, or that describe a sound."""
    has_colon: bool

    @property
    def stands_alone(self) -> bool:
        """Whether one use is enough. Chinese has no capitals to tell a name from a short phrase."""
        if _HAN.search(self.name):
            return bool(_HAN_PERSON.search(self.name))
        return not self.words[:1].islower() or (self.has_colon and self.name.isupper())


def after_change(line: str) -> tuple[str, str]:
    """The `>>` or the dash with which captions mark another speaker, if any, and the rest of the line."""
    found = _CHANGE.match(line)
    return (found[0].strip(), line[found.end() :]) if found else ("", line)


def label_of(line: str) -> Label | None:
    if found := _ENCLOSED.match(line):
        name, has_colon = (found[1] or found[2] or found[3]).strip(), bool(found[4])
    elif found := _BEFORE_COLON.match(line):
        name, has_colon = found[1].strip(), True
    else:
        return None
    bare = _REMARK.sub("", name).strip()
    if not bare or len(bare.split()) > 6:
        return None
    is_phrase = _is_phrase(bare)
    return Label(name, line[found.end() :], not is_phrase and _is_name(bare), is_phrase, has_colon)


def _is_phrase(text: str) -> bool:
    first, *more = text.split()
    is_titled = (
        bool(more) and all(word[0].isupper() for word in more) and first.lower() in ("the", "my", "you")
    )
    return (first.lower().replace("’", "'").strip(",.") in _OPENERS and not is_titled) or bool(
        _HAN_PHRASE.search(text) and not _NUMBERED.fullmatch(text)
    )


def _is_name(text: str) -> bool:
    if _NUMBERED.fullmatch(text.lower()):
        return True
    if _HAN.search(text):
        return all(len(_HAN.findall(part)) <= 4 for part in re.split("[-_ ·]", text))
    first, *more = text.split()
    capitalised = all(not word.islower() or word in _PARTICLES for word in more)
    return first[0].isalpha() and not first[0].islower() and capitalised and len(more) < 4
