"""Takes an agent's signature or initials off a reply.

A signature is known by its place and shape, and by the sign-offs of some twenty languages. This
adds the forms that only agents use to those in `text.signatures`, which an edge also needs.
"""

import re

from rejoinder.text.signatures import CONTACT, is_sentence, signature_start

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
# This rules out most replies several times as quickly as the whole patterns do.
_MAY_BE_SIGNED = re.compile(r"[-–—~^*/]|, [^a-z]")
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
_DESK = re.compile(r"\w@\w|\b(?:Support|Team|Customer|Helpdesk|Agent|Manager)\b")
_LONGEST_ABBREVIATED = 8  # Only this many last characters are searched for that pattern.
_LAST_CHARACTERS = 200  # Initials are looked for within these.
_LAST_LINES = 25  # A signature starts within these, which leave room for small print below it.
_LONGEST_NAME_LINE = 25
_LONGEST_SIGNATURE_LINE = 80


def without_initials(text: str) -> str:
    """Removes initials such as `^SK`, or a sign-off with a name, from the end of the last line."""
    start = max(1, len(text) - _LAST_CHARACTERS)
    if not (_MAY_BE_SIGNED.search(text, start) or text[-1:].isalpha()):
        return text
    if end := _INITIALS.search(text, start):
        return f"{text[: end.start()]}{end['before'] or ''}{end['after']}".strip()
    end = _SIGNED_OFF.search(text, start)
    return text[: end.start()].strip() if end else text


def without_signature(lines: list[str]) -> list[str]:
    """The lines above the signature, which never starts on the first line or after a colon."""
    start = signature_start(lines)
    if any(map(is_sentence, lines[start + 1 :])) and lines[start] != "--":
        start = len(lines)  # A reply is sent as it is, so none of its sentences may go.
    filled = [position for position, line in enumerate(lines) if line]
    texts = [lines[position] for position in filled]
    for number in range(max(1, len(texts) - _LAST_LINES), len(texts)):
        follows_colon = texts[number - 1].endswith((":", "："))
        if not follows_colon and _opens_signature(texts[number], texts[number + 1 :]):
            return lines[: min(start, filled[number])]
    return lines[:start]


def _opens_signature(line: str, below: list[str]) -> bool:
    """Whether the line is a sign-off, a rule or the writer's title, with only labels below it."""
    if len(line) > _LONGEST_SIGNATURE_LINE:
        return False
    if _VALEDICTION.fullmatch(line):
        return bool(below) and _is_short_label(below[0])
    if not all(map(_is_short_label, below)):
        return False
    if _RULE.fullmatch(line):
        return not below or (len(below) > 1 and any(map(_tells_of_sender, below)))
    if below and _is_caseless_sign_off(line, below[0]):
        return True
    return bool(_WRITER.fullmatch(line))


def _tells_of_sender(line: str) -> bool:
    return bool(CONTACT.search(line) or _DESK.search(line) or _WRITER.search(line))


def _is_caseless_sign_off(line: str, name: str) -> bool:
    """Whether the line is a few words and a comma, above a name in a script with no capitals."""
    is_caseless = name[0].isalpha() and name.lower() == name.upper()
    is_brief = max(len(line), len(name)) < _LONGEST_NAME_LINE
    return is_caseless and is_brief and line[-1] in ",，،"


def _is_short_label(line: str) -> bool:
    """Whether the line is short and no sentence. It may end in an initial, or in "Ltd."."""
    is_abbreviated = bool(_ABBREVIATED.search(line[-_LONGEST_ABBREVIATED:]))
    return len(line) <= _LONGEST_SIGNATURE_LINE and (is_abbreviated or not _ENDED.search(line[-1]))
