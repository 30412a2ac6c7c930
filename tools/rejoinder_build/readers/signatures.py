"""Finds where an agent signed a reply, by place and shape more than by any language's words."""

import re

from rejoinder.text.cleaning import is_courtesy

_CAPITAL = r"[^\W\d_a-z]"
_NAME = rf"{_CAPITAL}[\w'’.-]{{0,20}}+(?: {_CAPITAL}[\w'’.-]{{0,20}}+){{0,2}}"
_FIRST_NAME = r"[A-ZÀ-Þ][^\W\d_]{0,14}+(?: [A-Z]\.?)?"
_INITIALS = re.compile(
    rf"(?:\s\^ ?{_FIRST_NAME}|(?<=[.!?]) ?\^[A-Za-z]{{2,3}}|\s[*/~][A-Z]{{2,3}}"
    # A dash also joins the parts of a sentence, so it must follow the end of one, or a link.
    r"|(?:(?<=[.!?)\U0001f300-\U0001faff])|(?P<before>https?://\S++))"
    rf"(?: ?[-–—~]| [*/]) ?{_FIRST_NAME})"
    r"\.?(?P<after>(?: https?://\S++| \(?\d/\d\)?){0,2})$"
)
_MAY_BE_SIGNED = re.compile(r"[-–—~^*/]|, [^a-z]")  # several times quicker to rule out
# "On behalf of", and "your" before a name or a team.
_FOR = r"(?:i\. ?[AV]\.|p\.? ?[pao]\.?|ppa\.|Ihre?|Deine?|Votre|Su|Tu|Il|El|L['’]|Ваша?)"
_LINKING = "(?:,| from| at| vo[mn]| de| del| da| do| di| van| [|@-])"
_SIGNED = re.compile(rf"(?:[-–—~^]++ ?)?(?:{_FOR} ?)?{_NAME}(?:{_LINKING} [^.!?]{{1,50}})?")
# Words that end a letter, and say nothing else.
_FAREWELL = (
    r"(?i:(?:\w++ ){0,3}(?:regards|sincerely|faithfully|(?:best|warm) wishes"
    r"|gr(?:ü|ue|u)(?:ß|ss)(?:en?)?|saludos?|abrazo|atentamente|cordialement|salutations(?: \w++)?"
    r"|bien à vous|amicalement|salut[io]|cordialmente|atenciosamente|cumprimentos|abraços?"
    r"|groet(?:en|jes)?|hälsningar|hilsen|terveisin|pozdrawiam|pozdrowienia|poważaniem|pozdravem"
    r"|üdvözlettel|stimă|saygılar\w*+|selamlar|уважением|повагою|пожеланиями|εκτίμηση|hormat kami"
    r"|salam(?: hangat)?|trân trọng|تحياتي|تحياتنا|التحيات|التحية|احترام|בברכה|सादर|भवदीय"
    r"|ขอแสดงความนับถือ|此致|敬礼|祝好|敬具|草々)|mfg|[lv]g|atte?|cdlt|mv[gh])"
)
_VALEDICTION = re.compile(rf"{_FAREWELL}[,，،.!！]?")
_SIGNED_OFF = re.compile(rf"(?:(?<=[.!?]) |\n++){_FAREWELL}(?:, ?{_NAME}| {_NAME}(?<!\.))$")
# A line that names the writer, in scripts that have no capitals to tell a name by.
_WRITER = re.compile(
    r"[^。！？]{1,30}(?:드림|올림|敬上|谨上|謹上)"
    r"|(?:担当者?|客服|상담원|담당자?)(?:[:： ][^。！？\d]{1,20}|\w{2,3})"
    r"|(?!.*(?:[请請]|联系|咨询|ください|まで))[^。！？：:]{0,20}(?:サポート\w{0,5}"
    r"|株式会社\w{0,10}|客服\w{0,3}|[团團][队隊]|고객센터|고객지원팀)"
    r"(?:[ \u3000][^。！？\d]{1,12})?"
)
_RULE = re.compile(r"[-_=*~─━═―—＝＊・◆◇■□+#]{4,}")
_ENDED = re.compile(r"[.!?。！？؟।]$")
_ABBREVIATED = re.compile(r"\b(?:[A-Z]|Ltd|Inc|Co)\.$")
_SIGN_OFF = re.compile(r"(?:[^\W\d_]++ ?){1,4},")
_DESK = re.compile(r"\w@\w|\b(?:Support|Team|Customer|Helpdesk|Agent|Manager)\b")
_CONTACT = re.compile(r"\w@\w|www\.|https?:|\d[\d ().-]{6}\d")
_LAST_CHARACTERS = 200
_SIGNATURE_LINES, _LINES_WITH_SMALL_PRINT = 8, 25
_LONGEST_NAME_LINE = 25
_LONGEST_SIGNATURE_LINE = 80


def without_initials(text: str) -> str:
    """Those at the end of the last line, such as `^SK`, or a sign-off there with its name."""
    start = max(1, len(text) - _LAST_CHARACTERS)
    if not (_MAY_BE_SIGNED.search(text, start) or text[-1:].isalpha()):
        return text
    if end := _INITIALS.search(text, start):
        return f"{text[: end.start()]}{end['before'] or ''}{end['after']}".strip()
    end = _SIGNED_OFF.search(text, start)
    return text[: end.start()].strip() if end else text


def without_signature(lines: list[str]) -> list[str]:
    """The first line is never part of it, nor is what a colon leads up to."""
    filled = [place for place, line in enumerate(lines) if line]
    for number in range(max(1, len(filled) - _LINES_WITH_SMALL_PRINT), len(filled)):
        before, line, *below = (lines[place] for place in filled[number - 1 :])
        is_near_end, may_start = len(below) < _SIGNATURE_LINES, not before.endswith((":", "："))
        is_apart = not lines[filled[number] - 1] or (number > 1 and is_courtesy(before))
        is_signed = may_start and (
            _opens_signature(line, below)
            or (is_near_end and _is_signature(before, line, below, is_apart))
        )
        if is_signed or (is_near_end and line == "--"):
            return lines[: filled[number - 1] + 1]
    return lines


def _is_signature(before: str, line: str, below: list[str], is_apart: bool) -> bool:
    """Whether it starts at `line`, which `is_apart` from the body by a gap or by thanks."""
    if not all(map(_is_label, below)) or len(line) > _LONGEST_SIGNATURE_LINE:
        return False
    is_closed = is_courtesy(line) and not line.endswith((".", "!", "?"))
    if is_closed or _SIGN_OFF.fullmatch(line):
        if not below:
            return is_closed and line.endswith(",")
        return bool(_SIGNED.fullmatch(below[0].removeprefix("The ")))
    sign_off, _, name = line.partition(", ")
    if is_courtesy(sign_off) and not line.endswith((".", "!")):
        return bool(_SIGNED.fullmatch(name))
    if not _SIGNED.fullmatch(line) or line.endswith("."):
        return False
    if line[0] in "-–—~^":  # Unless it is an item of a list.
        return not any(other[0] == line[0] for other in (before, *below))
    if below:
        return any(map(_DESK.search, (line, *below)))
    return is_apart and line.istitle() and not before.endswith(",")


def _opens_signature(line: str, below: list[str]) -> bool:
    """As a sign-off, a rule or a job title does, whatever script the names below it are in."""
    if len(line) > _LONGEST_SIGNATURE_LINE:
        return False
    if _VALEDICTION.fullmatch(line):
        return bool(below) and _is_short_label(below[0])
    if not all(map(_is_short_label, below)):
        return False
    if _RULE.fullmatch(line):
        signs = (_CONTACT, _DESK, _WRITER)
        return not below or (len(below) > 1 and any(s.search(b) for b in below for s in signs))
    # A few words and a comma, above a name in a script that has one case.
    is_caseless = bool(below) and below[0].lower() == below[0].upper() and below[0][0].isalpha()
    is_brief = is_caseless and max(len(line), len(below[0])) < _LONGEST_NAME_LINE
    return (is_brief and line[-1] in ",，،") or bool(_WRITER.fullmatch(line))


def _is_short_label(line: str) -> bool:
    """It is no sentence. A full stop may still end an initial, or a company's "Ltd."."""
    is_abbreviated = bool(_ABBREVIATED.search(line[-8:]))
    return len(line) <= _LONGEST_SIGNATURE_LINE and (is_abbreviated or not _ENDED.search(line[-1]))


def _is_label(line: str) -> bool:
    """A name, a job title, an address or a way to get in touch, as against a sentence."""
    if len(line) > _LONGEST_SIGNATURE_LINE or line.endswith("?"):
        return False
    words = line.split()
    if line.endswith(("。", "！", "？")):
        return False
    return bool(_CONTACT.search(line)) or sum(map(str.islower, words)) <= max(1, len(words) / 2)
