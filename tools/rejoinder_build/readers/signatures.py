"""Finds where an agent signed a reply, by place and shape more than by any language's words."""

import re

from rejoinder.text.courtesy import is_courtesy

_CAPITAL = r"[^\W\d_a-z]"
_NAME = rf"{_CAPITAL}[\w'’.-]{{0,20}}+(?: {_CAPITAL}[\w'’.-]{{0,20}}+){{0,2}}"
_FIRST_NAME = r"[A-ZÀ-Þ][^\W\d_]{0,14}+(?: [A-Z]\.?)?"
_INITIALS = re.compile(
    rf"(?:\s\^ ?{_FIRST_NAME}|(?<=[.!?]) ?\^[A-Za-z]{{2,3}}|\s[*/~][A-Z]{{2,3}}"
    # A dash also joins the parts of a sentence, so it must follow the end of one, or a link.
    r"|(?:(?<=[.!?)\U0001f300-\U0001faff])|(?P<before>https?://\S++))"
    rf"(?: ?[-–—~]| [*/]) ?{_FIRST_NAME}"
    rf"|(?<=[.!?]) (?:(?:Best|Kind|Warm) (?:[Rr]egards|wishes)|Regards|Sincerely), {_NAME})"
    r"\.?(?P<after>(?: https?://\S++| \(?\d/\d\)?){0,2})$"
)
_MAY_BE_SIGNED = re.compile(r"[-–—~^*/]|, [^a-z]")  # several times quicker to rule out
# "On behalf of", and "your" before a name or a team.
_FOR = r"(?:i\. ?[AV]\.|p\.? ?[pao]\.?|ppa\.|Ihre?|Deine?|Votre|Su|Tu|Il|El|L['’]|Ваша?)"
_LINKING = "(?:,| from| at| vo[mn]| de| del| da| do| di| van| [|@-])"
_SIGNED = re.compile(rf"(?:[-–—~^]++ ?)?(?:{_FOR} ?)?{_NAME}(?:{_LINKING} [^.!?]{{1,50}})?")
# A line that ends a letter, and says nothing else. Scripts without capitals need these most.
_VALEDICTION = re.compile(
    r"(?:\w++ ){0,3}(?:gr(?:ü|ue|u)(?:ß|ss)(?:en?)?|mfg|[lv]g|saludos?|abrazo|atentamente|att?e?"
    r"|cordialement|salutations(?: \w++)?|cdlt|bien à vous|amicalement|saluti|cordialmente|saluto"
    r"|atenciosamente|cumprimentos|abraços?|groet(?:en|jes)?|mvg|hälsningar|hilsen|mvh|terveisin"
    r"|pozdrawiam|pozdrowienia|poważaniem|pozdravem|üdvözlettel|stimă|saygılar\w*+|selamlar"
    r"|уважением|повагою|пожеланиями|εκτίμηση|hormat kami|salam(?: hangat)?|trân trọng|regards"
    r"|تحياتي|تحياتنا|التحيات|التحية|احترام|בברכה|सादर|भवदीय|ขอแสดงความนับถือ|此致|敬礼|祝好|敬具|草々)"
    r"[,，،.!！]?",
    re.IGNORECASE,
)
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
_SIGN_OFF = re.compile(r"(?:[^\W\d_]++ ?){1,4},")
_DESK = re.compile(r"\w@\w|\b(?:Support|Team|Customer|Helpdesk|Agent|Manager)\b")
_CONTACT = re.compile(r"\w@\w|www\.|https?:|\d[\d ().-]{6}\d")
_LAST_CHARACTERS = 200
_SIGNATURE_LINES = 8
_LONGEST_SIGNATURE_LINE = 80


def without_initials(text: str) -> str:
    """Those at the end of the last line, such as `^SK`."""
    start = max(1, len(text) - _LAST_CHARACTERS)
    end = _INITIALS.search(text, start) if _MAY_BE_SIGNED.search(text, start) else None
    if not end:
        return text
    return f"{text[: end.start()]}{end['before'] or ''}{end['after']}".strip()


def without_signature(lines: list[str]) -> list[str]:
    """The first line is never part of it, nor is what a colon leads up to."""
    filled = [place for place, line in enumerate(lines) if line]
    for number in range(max(1, len(filled) - _SIGNATURE_LINES), len(filled)):
        before, line, *below = (lines[place] for place in filled[number - 1 :])
        is_apart = not lines[filled[number] - 1] or (number > 1 and is_courtesy(before))
        is_signed = not before.endswith(":") and _is_signature(before, line, below, is_apart)
        if is_signed or line == "--" or _is_foreign_signature(before, line, below):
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


def _is_foreign_signature(before: str, line: str, below: list[str]) -> bool:
    """One that a sign-off, a rule or a job title opens, whatever script its names are in."""
    if before.endswith((":", "：")) or max(map(len, (line, *below))) > _LONGEST_SIGNATURE_LINE:
        return False
    # A full stop also ends an initial, or a company's "Ltd."
    if any(_ENDED.search(each) and not _is_abbreviated(each) for each in below):
        return False
    if _RULE.fullmatch(line):
        signs = (_CONTACT, _DESK, _WRITER, _VALEDICTION)
        return not below or any(sign.search(each) for each in below for sign in signs)
    sign_off, _, name = line.replace("،", ",").partition(", ")
    if _VALEDICTION.fullmatch(sign_off):
        return bool(below or name) and len(name.split()) < 5 and not (name and _ENDED.search(name))
    # A few words and a comma, above a name in a script that has one case.
    is_caseless = bool(below) and below[0].lower() == below[0].upper() and below[0][0].isalpha()
    return bool(_WRITER.fullmatch(line)) or (
        is_caseless and line[-1] in ",，،" and len(line) < 25 and len(below[0]) < 25
    )


def _is_abbreviated(line: str) -> bool:
    return line.endswith(".") and len(line.split()[-1]) <= 5 and line.split()[-1][0].isupper()


def _is_label(line: str) -> bool:
    """A name, a job title, an address or a way to get in touch, as against a sentence."""
    if len(line) > _LONGEST_SIGNATURE_LINE or line.endswith("?"):
        return False
    words = line.split()
    if line.endswith(("。", "！", "？")):
        return False
    return bool(_CONTACT.search(line)) or sum(map(str.islower, words)) <= max(1, len(words) / 2)
