"""Which texts become replies, and which are held back."""

import csv
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from rejoinder.errors import InputError
from rejoinder.release.catalogue import Entry
from rejoinder.text.normalising import reply_id
from rejoinder_build.corpus import Answer, Corpus
from rejoinder_build.replies.privacy import PrivacyScreen
from rejoinder_build.spreadsheet import as_cells


@dataclass(frozen=True)
class Replies:
    """Each is keyed by `reply_id` of its text, so equal replies are there once."""

    approved: dict[str, Entry]
    logged: dict[str, Entry]
    held_back: dict[str, tuple[Entry, str]]
    also_logged: dict[str, Entry]  # approved answers that agents have typed too

    def offered(self) -> dict[str, Entry]:
        return self.approved | self.logged

    def spoken(self) -> list[Entry]:
        return [*self.logged.values(), *self.also_logged.values()]


def select_replies(corpus: Corpus, screen: PrivacyScreen | None) -> Replies:
    replies = Replies(
        {reply_id(answer.text): entry_of(answer) for answer in corpus.answers}, {}, {}, {}
    )
    for conversation in corpus.conversations:
        for position in conversation.reply_positions():
            _, text, source = conversation.turns[position]
            key = reply_id(text)
            if key in replies.approved:
                replies.also_logged[key] = replies.approved[key]
            if key in replies.approved or key in replies.logged or key in replies.held_back:
                continue
            entry = Entry(key, text, {}, *source)
            if reason := screen and screen.reason(text):
                replies.held_back[key] = entry, reason
            else:
                replies.logged[key] = entry
    if replies.approved or replies.logged:
        return replies
    if replies.held_back:
        entry, reason = next(iter(replies.held_back.values()))
        raise InputError(
            f"every reply was held back as private, the first ({entry.file}, line {entry.line}) "
            f"for: {reason}. If the corpus is public or vetted, add --keep-all"
        )
    raise InputError("the files have no replies: no assistant turns and no answers")


def entry_of(answer: Answer) -> Entry:
    return Entry(
        answer.id or reply_id(answer.text), answer.text, {**answer.metadata}, *answer.source
    )


def write_review(held_back: Iterable[tuple[Entry, str]], path: Path) -> None:
    path.touch(mode=0o600)
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["reply", "reason", "file", "line"])
        writer.writerows(as_cells(e.text, reason, e.file, e.line) for e, reason in held_back)
