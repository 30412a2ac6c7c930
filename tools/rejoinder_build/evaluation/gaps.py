"""`rejoinder gaps`: finds the messages for which suggestions are of no use, and groups them.

A gap is a customer's message that gets no suggestion, or after which the agent wrote most of the
turn in sentences that no suggestion had. Silenced, illegible and automatic messages are counted
apart. Gaps are grouped by the meaning of the message and of what the agent wrote.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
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
from rejoinder_build.evaluation.cases import Case, cases_of, match_by_meaning, request_before
from rejoinder_build.evaluation.typing_saved import typed_out
from rejoinder_build.progress import track
from rejoinder_build.readers.contexts import AFTER_A_LOOK_UP, IN_MID_CONVERSATION, write_context
from rejoinder_build.replies.review import SheetRow, group_by_meaning, write_review
from rejoinder_build.replies.sameness import Judge
from rejoinder_build.spreadsheet import as_cells

# A group will share one answer, so it is better to split a topic than to join two.
_LEAST_COSINE = 0.6
_OUTCOMES = (
    "suggested",
    "silenced",
    "illegible",
    "automatic",
    "needs_look_up",
    "gaps",
    "written_otherwise",
)
_COLUMNS = (
    "approve",
    "question",
    "answer",
    "group",
    "times asked",
    "warning",
    "file",
    "line",
    "context",
)
_QUESTIONS_A_GROUP = 5


class Topic(NamedTuple):
    message: str
    # What the agent wrote in place of the suggestions. It tells one "Yes" from another.
    unaided: str

    def texts(self) -> list[str]:
        return [self.message, self.unaided] if self.unaided else [self.message]


class SameMessage(NamedTuple):
    """The calls whose messages read alike, once they are cleaned and normalised."""

    cases: list[Case]

    @property
    def text(self) -> str:
        return " ".join(clean(turn.text) for turn in _asked(self.cases[0].request.turns))

    def as_json(self) -> dict[str, Any]:
        return {"text": self.text, "count": len(self.cases), "source": str(self.cases[0].source)}


class Gap(NamedTuple):
    wordings: list[SameMessage]  # commonest first

    def size(self) -> int:
        return sum(len(wording.cases) for wording in self.wordings)

    def answers(self) -> list[tuple[str, int]]:
        """What agents sent, commonest first."""
        return _answers_sent(chain.from_iterable(wording.cases for wording in self.wordings))

    def as_json(self) -> dict[str, Any]:
        return {
            "count": self.size(),
            "messages": [wording.as_json() for wording in self.wordings],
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
            if unaided:
                counts["written_otherwise"] += 1
        else:
            counts[outcome.reason or "suggested"] += 1
    return Gaps({"messages": len(cases), **counts}, _grouped(release, by_topic))


def _written_unaided(
    release: LocalRelease, judge: Judge, case: Case, offered: Sequence[Suggestion]
) -> str:
    """The agent's sentences that no suggestion had, if they make up most of the turn.

    It is empty for a call that got no suggestion, which is a gap or not by its outcome's reason.
    """
    if not (offered and case.expected) or case.conversation is None:
        return ""
    if match_by_meaning(judge, case, offered).place and len(split_sentences(case.expected)) == 1:
        return ""
    sentences = typed_out(release, judge, case.request, case.expected)
    unaided = " ".join(each.text for each in sentences if each.typed is None)
    return unaided if len(unaided) > len(case.expected) / 2 else ""


def write_gaps(groups: Sequence[Gap], path: Path) -> None:
    """Writes a review sheet, with a row for each of a group's commonest messages."""
    rows = []
    for number, gap in enumerate(groups, 1):
        for wording in gap.wordings[:_QUESTIONS_A_GROUP]:
            rows.append(_row(number, wording, gap))
    columns = dict.fromkeys(chain(_COLUMNS, *rows))  # The rows add their metadata's columns.
    write_review(rows, path, list(columns))


def _answers_sent(cases: Iterable[Case]) -> list[tuple[str, int]]:
    return Counter(case.expected for case in cases if case.expected).most_common()


def _row(group: int, wording: SameMessage, gap: Gap) -> SheetRow:
    # An answer to this very message is preferred, since the grouping may be wrong.
    answers = _answers_sent(wording.cases) or gap.answers()
    answer = answers[0][0] if answers else ""
    with_answer = [case for case in wording.cases if case.expected == answer]
    case = (with_answer or wording.cases)[0]
    request = case.request
    # The conversation's metadata goes into the row, so that one brand's answer stays that brand's.
    row = {name: value for name, value in request.filter.items() if isinstance(value, str)}
    row |= {
        "approve": "",
        "question": wording.text,
        "answer": answer,
        "group": str(group),
        "times asked": str(len(wording.cases)),
        "warning": "; ".join(_warnings(request, wording.text, answer)),
        "file": case.source.file,
        "line": str(case.source.line),
    }
    if any(turn.role != "user" for turn in request.turns):
        row["context"] = write_context(request.turns, request.variables)
    return dict(zip(row, as_cells(*row.values()), strict=True))


def _warnings(request: Request, question: str, answer: str) -> Iterator[str]:
    """What to check before approving a row, which then skips the privacy rule."""
    for detail in dict.fromkeys([contact_detail(question), contact_detail(answer)]):
        if detail:
            yield detail
    said = " ".join(words_of(f"{question} {answer}"))
    for name, value in request.variables.items():
        phrase = " ".join(words_of(str(value)))
        if phrase and f" {phrase} " in f" {said} ":
            yield f"this customer's {name}"
    roles = {turn.role for turn in request.turns}
    if "tool" in roles:
        yield AFTER_A_LOOK_UP
    elif "assistant" in roles:
        yield IN_MID_CONVERSATION


def _calls(corpus: Corpus) -> Iterator[Case]:
    """The calls that `eval` makes, and one after each last message that nobody answered."""
    yield from cases_of(corpus)
    for number, conversation in enumerate(corpus.conversations):
        last = conversation.turns[-1]
        if last.role != "assistant":
            request = request_before(conversation, len(conversation.turns))
            yield Case(request, None, last.source, conversation=number)


def _asked(turns: Turns) -> Turns:
    """The customer's messages since the assistant last spoke, without the look-ups among them."""
    newest_first = list(takewhile(lambda turn: turn.role != "assistant", reversed(turns)))
    return [turn for turn in reversed(newest_first) if turn.role == "user"]


def _grouped(release: LocalRelease, by_topic: dict[Topic, list[Case]]) -> list[Gap]:
    if not by_topic:
        return []
    topics = sorted(by_topic, key=lambda topic: -len(by_topic[topic]))
    embed = release.index.question_encoder()
    vectors = np.array([sum(map(embed, topic.texts())) for topic in track(topics, "Grouping")])
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    groups = []
    for rows in group_by_meaning(vectors, _LEAST_COSINE):
        by_message: defaultdict[str, list[Case]] = defaultdict(list)
        for row in rows:
            by_message[topics[row].message] += by_topic[topics[row]]
        commonest = sorted(by_message.values(), key=len, reverse=True)
        groups.append(Gap([SameMessage(cases) for cases in commonest]))
    return sorted(groups, key=lambda gap: -gap.size())
