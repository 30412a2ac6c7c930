"""Drops what a desk sends by itself under an agent's name, such as away messages and surveys."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from rejoinder_build.corpus import Conversation, FileSummary
from rejoinder_build.readers.causes import AUTOMATIC
from rejoinder_build.readers.screening.texts import SubstringSearch, count_replies

_GAP = r"[^.!?\n]{0,40}"
_NOW = r"(?:currently|right now|at the moment|at present|now|for (?:the day|the night|today))"
_AWAY = r"(?:closed|away|offline|unavailable|not (?:available|online|around))"
_WE_ARE = (
    r"\b(?:we|i|our (?:\w+ )?(?:team|office|agents|support|chat))(?: are| is| am|['’]re|['’]m)"
)
# Each key lists hints, one of which must be in a reply before the slower patterns are tried. The
# patterns all speak of this moment or of this chat, so that "We are closed on Sundays" stays.
_WORDINGS = {
    "closed away offline available online around": (
        rf"{_WE_ARE} (?:{_NOW} {_AWAY}|{_AWAY} {_NOW})(?! on | for re| to )",
        rf"{_WE_ARE} (?:away|offline)[.,!]",
        rf"\bno (?:agents?|operators?) (?:is|are) (?:{_NOW} )?(?:available|online)\b(?! on)",
    ),
    "office outside": (
        rf"{_WE_ARE} (?:{_NOW} )?(?:out of (?:the )?office|outside {_GAP}hours)",
        r"^\W*out of (?:the )?office\b|(?:reached|contacted|messaged|caught) us outside",
    ),
    "auto": (
        r"this is an auto[\w-]+ (?:\w+ )?(?:message|reply|response|e-?mail|confirmation)",
        r"^\W*auto(?:matic |mated |[- ])?(?:reply|response) ?[:\]]",
        rf"(?:chat|conversation|ticket) {_GAP}(?:automatically closed|closed automatically)",
        r"ist eine automatisch\w* (?:\w+ )?(?:antwort|nachricht|e-mail)|^automatische antwort",
        r"(?:respuesta|resposta|mensaje|mensagem) automátic[ao]|automatisch antwoord",
        r"(?:réponse|message) automatique|(?:risposta|messaggio) automatic[ao]",
    ),
    "reply inactivity": (
        r"do not reply to this",
        rf"(?:chat|conversation|ticket) {_GAP}due to inactivity",
    ),
    "rate survey satisfied did": (
        r"\brate (?:us|(?:this|your|our|the|my) (?:chat|conversation|support|interaction))\b",
        r"\brate (?:our service|your experience(?: with us| today)?[.?!: ]*+(?:$|http|from))",
        r"\bhow did (?:we|i) do\b|(?:take|complete|fill \w+) (?:our|this|a) (?:\w+ ){0,2}survey",
        r"how satisfied (?:are|were) you with \w+ (?:support|service|chat|conversation|help)",
    ),
    "queue busy agent operator": (
        r"you are (?:now |currently )?(?:number |#)?\d\w* in (?:the )?queue",
        r"your (?:position|place) in (?:the )?queue|\ban (?:agent|operator) will be with you",
        r"all (?:of )?our (?:agents|operators|advisors) are (?:\w+ )?busy",
    ),
    "received": (r"your (?:request|ticket) \(#?\d+\) has been received",),
    "bewerte derzeit zurzeit gerade außerhalb": (
        r"bewerten? (?:sie )?(?:bitte )?(?:diese[ns]?|unseren) (?:chat|gespräch|service|support)",
        r"wir (?:sind|haben) (?:derzeit|zurzeit|gerade) (?:geschlossen|offline|nicht erreichbar)",
        r"erreichen uns außerhalb",
    ),
    "valor califi avali valut évalue notez beoordeel": (
        r"(?:valor[ae]|califi(?:ca|que)|avalie|valut[ai]|évaluez|notez|beoordeel) (?:o |il )?"
        r"(?:es[ts][ae]|quest[ao]|ce(?:tte)?|dit|nuestr[ao]|noss[ao]|notre) "
        r"(?:chat|conversa|atendimento|atención|servic|échange|gesprek)",
    ),
    "momento actuellement fuera": (
        r"(?:este|no|al) momento,? (?:no estamos disponibles|siamo (?:chiusi|offline)"
        r"|estamos (?:cerrados|fechados|ausentes|offline))",
        r"nous sommes actuellement (?:fermés|absents|indisponibles|hors ligne)",
        r"estamos fuera de(?:l| nuestro)? horario",
    ),
    "自动 自動 工作时间 時間外 자동 автомат оцените": (
        r"自[动動](?:回[复覆]|返信|応答|送信)(?:[】\]:：]|です|メール)|자동 ?응답",
        r"(?:现在|当前|目前)[是为]?非工作时间|(?:ただいま|只今|現在).{0,3}営業時間外",
        r"это автоматическ\w+ (?:ответ|сообщение)|оцените (?:\w+ )?(?:чат|разговор|работу)",
    ),
}
_PATTERNS = {hints: re.compile("|".join(wordings)) for hints, wordings in _WORDINGS.items()}
_LONGEST = 400  # A longer reply has something of its own to say.

_AT_ONCE = 3  # seconds, which is quicker than anyone reads and answers
_LATER = 60  # seconds
_LEAST_USES = 5
_NEARLY_ALWAYS = 0.9


def drop_automatic_lines(
    logs: Sequence[Conversation], summaries: Mapping[str, FileSummary]
) -> None:
    sent = count_replies(logs)
    automatic = {*_known_by_wording(sent), *_known_by_timing(logs, sent)}
    if not automatic:
        return
    for conversation in logs:
        removed = {}
        for position in conversation.reply_positions():
            turn = conversation.turns[position]
            if turn.text in automatic:
                summaries[turn.source.file].drop(AUTOMATIC, turn.source, turn.text)
                removed[position] = ""
        conversation.revise(removed)


def _known_by_wording(replies: Iterable[str]) -> Iterator[str]:
    short = SubstringSearch(text for text in replies if len(text) <= _LONGEST)
    for hints, pattern in _PATTERNS.items():
        for text in short.having(hints.split()):
            if pattern.search(text.lower()):
                yield text


def _known_by_timing(logs: Sequence[Conversation], sent: Counter[str]) -> Iterator[str]:
    """Lines in any language that nearly always come at once, and mostly before a later reply.

    A bot's answers come at once too, but nobody has to answer again after them.
    """
    instant: Counter[str] = Counter()
    answered_later: Counter[str] = Counter()
    for conversation in logs:
        times = conversation.times
        if not times:
            continue
        for position in conversation.call_positions():
            text = conversation.turns[position].text
            if times[position] - times[position - 1] <= _AT_ONCE and sent[text] >= _LEAST_USES:
                instant[text] += 1
                if _has_later_reply(conversation, position):
                    answered_later[text] += 1
    for text, count in instant.items():
        if count >= _NEARLY_ALWAYS * sent[text] and answered_later[text] > count / 2:
            yield text


def _has_later_reply(conversation: Conversation, position: int) -> bool:
    following = position + 1
    if following == len(conversation.turns) or conversation.turns[following].role != "assistant":
        return False
    return conversation.times[following] - conversation.times[position] >= _LATER
