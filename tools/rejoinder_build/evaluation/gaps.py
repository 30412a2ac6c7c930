"""`rejoinder gaps`: the messages for which suggestions are of no use, in groups of like meaning."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, takewhile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rejoinder.errors import InputError
from rejoinder.local import LocalRelease
from rejoinder.retrieval.call import Request, Suggestion
from rejoinder.retrieval.read import read
from rejoinder.text.cleaning import clean
from rejoinder.text.contact_details import contact_detail
from rejoinder.text.messages import Turns
from rejoinder.text.spans import words_of
from rejoinder.text.splitting import split_sentences
from rejoinder_build.corpus import Corpus
from rejoinder_build.evaluation.accuracy import Case, cases_of, meant_by, request_before
from rejoinder_build.evaluation.typing_saved import typed_out
from rejoinder_build.progress import track
from rejoinder_build.readers.contexts import AFTER_A_LOOK_UP, IN_MID_CONVERSATION, write_context
from rejoinder_build.replies.review import SheetRow, group_by_meaning, write_review
from rejoinder_build.replies.sameness import Judge
from rejoinder_build.spreadsheet import as_cells

# A cosine. A group will share one answer, so a split topic is better than two topics in one.
_ALIKE = 0.6
_OUTCOMES = (
    "suggested",
    "silenced",
    "illegible",
    "automatic",
    "needs_look_up",
    "gaps",
    "written_otherwise",
)
_COLUMNS = "approve", "question", "answer", "group", "times asked", "warning", "file", "line"
_CONTEXT = "context"
_QUESTIONS_A_GROUP = 5


class Topic(NamedTuple):
    message: str
    # What the agent wrote in place of the suggestions. It tells one "Yes" from another.
    unaided: str

    def texts(self) -> list[str]:
        return [self.message, self.unaided] if self.unaided else [self.message]


class LikeCalls(NamedTuple):
    """The calls whose messages read alike, once they are cleaned and normalised."""

    cases: list[Case]

    @property
    def text(self) -> str:
        return " ".join(clean(turn.text) for turn in _asked(self.cases[0].request.turns))


class Gap(NamedTuple):
    wordings: list[LikeCalls]  # commonest first

    def size(self) -> int:
        return sum(len(wording.cases) for wording in self.wordings)

    def answers(self) -> list[tuple[str, int]]:
        """What agents sent, commonest first."""
        sent = (case.expected for wording in self.wordings for case in wording.cases)
        return Counter(filter(None, sent)).most_common()

    def as_json(self) -> dict[str, Any]:
        return {
            "count": self.size(),
            "messages": [
                {"text": each.text, "count": len(each.cases), "source": str(each.cases[0].source)}
                for each in self.wordings
            ],
            "answers": [{"text": text, "count": count} for text, count in self.answers()],
        }


class Gaps(NamedTuple):
    counts: dict[str, int]  # of messages, by what became of them
    groups: list[Gap]  # largest first


def find_gaps(release: LocalRelease, corpus: Corpus, min_confidence: float | None = None) -> Gaps:
    cases = [case for case in _calls(corpus) if _asked(case.request.turns)]
    if not cases:
        raise InputError("the files have no customer messages: give conversations or questions")
    counts = dict.fromkeys(_OUTCOMES, 0)
    judge = Judge(release.index)
    by_topic: defaultdict[Topic, list[Case]] = defaultdict(list)
    for case in track(cases, "Answering"):
        outcome = release.respond(case.request._replace(min_confidence=min_confidence))
        unaided = _written_unaided(release, judge, case, outcome.suggestions)
        if unaided or outcome.reason == "poor_match":
            message = read(release.index, _asked(case.request.turns)).whole.text
            by_topic[Topic(message, unaided)].append(case)
            counts["gaps"] += 1
            counts["written_otherwise"] += bool(unaided)
        else:
            counts[outcome.reason or "suggested"] += 1
    return Gaps({"messages": len(cases), **counts}, _grouped(release, by_topic))


def _written_unaided(
    release: LocalRelease, judge: Judge, case: Case, offered: Sequence[Suggestion]
) -> str:
    """The agent's sentences that no suggestion had, if there were some and those are most."""
    if not (offered and case.expected) or case.conversation is None:
        return ""
    if meant_by(judge, case, offered).place and len(split_sentences(case.expected)) == 1:
        return ""
    sentences = typed_out(release, judge, case.request, case.expected)
    unaided = " ".join(each.text for each in sentences if each.typed is None)
    return unaided if 2 * len(unaided) > len(case.expected) else ""


def write_gaps(groups: Sequence[Gap], path: Path) -> None:
    """A row for each of a group's commonest questions."""
    rows = [
        _row(number, wording, gap)
        for number, gap in enumerate(groups, 1)
        for wording in gap.wordings[:_QUESTIONS_A_GROUP]
    ]
    write_review(rows, path, list(dict.fromkeys(chain(_COLUMNS, [_CONTEXT], *rows))))


def _row(group: int, wording: LikeCalls, gap: Gap) -> SheetRow:
    # Its own answer comes first: a group can be wrong, and a pair from the logs is not.
    answer = next((text for text, _ in Gap([wording]).answers() or gap.answers()), "")
    case = next((case for case in wording.cases if case.expected == answer), wording.cases[0])
    warnings = "; ".join(_warnings(case.request, wording.text, answer))
    cells = "", wording.text, answer, group, len(wording.cases), warnings, *case.source
    # With its metadata, one brand's answer can stay that brand's.
    row = {key: value for key, value in case.request.filter.items() if isinstance(value, str)}
    row |= zip(_COLUMNS, map(str, cells), strict=True)
    if any(turn.role != "user" for turn in case.request.turns):
        row[_CONTEXT] = write_context(case.request.turns, case.request.variables)
    return dict(zip(row, as_cells(*row.values()), strict=True))


def _warnings(request: Request, question: str, answer: str) -> Iterator[str]:
    yield from dict.fromkeys(filter(None, map(contact_detail, (question, answer))))
    said = " ".join(words_of(f"{question} {answer}"))
    for name, value in request.variables.items():
        if (own := words_of(str(value))) and f" {' '.join(own)} " in f" {said} ":
            yield f"this customer's {name}"
    roles = {turn.role for turn in request.turns}
    if "tool" in roles:
        yield AFTER_A_LOOK_UP
    elif "assistant" in roles:
        yield IN_MID_CONVERSATION


def _calls(corpus: Corpus) -> Iterator[Case]:
    """Those of `eval`, and the last messages that nobody answered."""
    yield from cases_of(corpus)
    for number, conversation in enumerate(corpus.conversations):
        if (last := conversation.turns[-1]).role != "assistant":
            request = request_before(conversation, len(conversation.turns))
            yield Case(request, None, last.source, conversation=number)


def _asked(turns: Turns) -> Turns:
    """The customer's messages since the assistant last spoke, without the look-ups among them."""
    since = takewhile(lambda turn: turn[0] != "assistant", reversed(turns))
    return [turn for turn in since if turn[0] == "user"][::-1]


def _grouped(release: LocalRelease, by_topic: dict[Topic, list[Case]]) -> list[Gap]:
    if not by_topic:
        return []
    topics = sorted(by_topic, key=lambda topic: -len(by_topic[topic]))
    embed = release.index.question_encoder()
    vectors = np.array([sum(map(embed, each.texts())) for each in track(topics, "Grouping")])
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    groups = []
    for rows in group_by_meaning(vectors, _ALIKE):
        by_message: defaultdict[str, list[Case]] = defaultdict(list)
        for row in rows:
            by_message[topics[row].message] += by_topic[topics[row]]
        commonest = sorted(by_message.values(), key=len, reverse=True)
        groups.append(Gap([*map(LikeCalls, commonest)]))
    return sorted(groups, key=lambda gap: -gap.size())
