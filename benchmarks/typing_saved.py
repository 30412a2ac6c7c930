"""The typing that suggestions would have saved real agents, beside a text expander.

Each agent turn that answers a customer is typed again. Before each sentence, and after each of its
first two words, three suggestions are asked for. One *would do* if the first sentence that it adds
has a cosine of 0.75 with the agent's, by a model that no build uses, and no number that the
conversation lacks. Handles, tweets' links and closing initials are left out on both sides.

saved          the share of the agents' characters that were still untyped when one would do
saved_untyped  the same, from suggestions that came before a sentence's first word
shown          the turns that get a suggestion before anything is typed
precision      of those, where each longer sentence of the first would do for one of the agent's
"""

import re
from collections import Counter
from typing import NamedTuple

import torch
from transformers import AutoModel, AutoTokenizer

from benchmarks.common import Bench, conversations_in, turns_of
from rejoinder.local import LocalRelease
from rejoinder.retrieval.call import Request
from rejoinder.text.normalising import normalise

DESKS = "games", "tweets"
JUDGE = "sentence-transformers/all-mpnet-base-v2"
WOULD_DO = 0.75
NOT_WORDING = re.compile(r"@\w+|https://t\.co/\w+|\s/[A-Z]{1,2}(?=(?:\s+https://t\.co/\w+)*\s*$)")


class Typed(NamedTuple):
    """One of the agent's turns, and what was offered on the way."""

    sentences: list[str]
    numbers: set[str]  # that the conversation has
    opening: list[str]  # the sentences of the first suggestion, before anything was typed
    offers: list[list[tuple[int, str]]]  # for each sentence: the characters typed, and an offer

    def texts(self):
        yield from self.sentences
        yield from self.opening
        for offers in self.offers:
            for _, text in offers:
                yield text


def sentences_in(text):
    pieces = re.split(r"(?<=[.!?])\s+|\n+", NOT_WORDING.sub("", text).strip())
    return [piece for piece in pieces if re.search(r"\w", piece)]


def numbers_in(text):
    return set(re.findall(r"\d+", text))


def expander_of(release):
    """It has the release's fixed sentences, and offers the commonest that start as typed."""
    learnt = release.index.conversations.sentences
    counts = Counter()
    for reply, uses in zip(learnt.model.replies.replies(), learnt.rows.uses, strict=True):
        if "{" not in reply.text:
            counts[reply.text] += uses
    commonest = [(normalise(text), text) for text, _ in counts.most_common()]

    def suggest(_, finished, typed):
        start = normalise(typed) + " " * bool(typed)
        fitting = (text for folded, text in commonest if folded.startswith(start))
        return [text for text in fitting if text not in finished][:3]

    return suggest


def suggester_of(release):
    def suggest(turns, finished, typed):
        found = release.respond(Request(turns, draft=finished + typed)).suggestions
        return [each.reply.text[len(finished) :] for each in found]

    return suggest


def typed_again(suggest, turns, place):
    before = turns[:place]
    sentences = sentences_in(turns[place].text)
    offers = []
    finished = ""
    for sentence in sentences:
        words = sentence.split()
        own = []
        for count in range(min(3, len(words))):
            typed = "".join(f"{word} " for word in words[:count])
            for text in suggest(before, finished, typed):
                own += [(len(typed), first) for first in sentences_in(text)[:1]]
        offers.append(own)
        finished += f"{sentence} "
    opening = sentences_in("".join(suggest(before, "", "")[:1]))
    numbers = numbers_in(" ".join(turn.text for turn in turns[: place + 1]))
    return Typed(sentences, numbers, opening, offers)


@torch.no_grad()
def embedded(texts):
    tokenizer = AutoTokenizer.from_pretrained(JUDGE)
    model = AutoModel.from_pretrained(JUDGE).eval()
    ordered = sorted(texts, key=len)
    vectors = {}
    for start in range(0, len(ordered), 64):
        some = ordered[start : start + 64]
        tokens = tokenizer(some, padding=True, truncation=True, max_length=64, return_tensors="pt")
        sums = (model(**tokens).last_hidden_state * tokens["attention_mask"][..., None]).sum(1)
        vectors.update(zip(some, torch.nn.functional.normalize(sums, dim=-1), strict=True))
    return vectors


def figures(typed, vectors):
    def would_do(offered, sent, turn):
        return vectors[offered] @ vectors[sent] >= WOULD_DO and numbers_in(offered) <= turn.numbers

    total = saved = untyped = shown = right = 0
    for turn in typed:
        for sent, offers in zip(turn.sentences, turn.offers, strict=True):
            counts = [count for count, text in offers if would_do(text, sent, turn)]
            total += len(sent)
            saved += len(sent) - min(counts, default=len(sent))
            untyped += len(sent) * (0 in counts)
        if judged := [text for text in turn.opening if len(text.split()) >= 4] or turn.opening:
            shown += 1
            right += all(any(would_do(text, s, turn) for s in turn.sentences) for text in judged)
    return {
        "saved": saved / total,
        "saved_untyped": untyped / total,
        "shown": shown / len(typed),
        "precision": right / shown,
    }


def calls_in(path):
    for turns in map(turns_of, conversations_in(path)):
        for place in range(1, len(turns)):
            is_an_answer = turns[place - 1].role == "user" and turns[place].role == "assistant"
            if is_an_answer and sentences_in(turns[place].text):
                yield turns, place


def measure(bench, desk):
    release = LocalRelease(bench.release(desk))
    systems = {"Rejoinder": suggester_of(release), "text expander": expander_of(release)}
    calls = list(calls_in(bench.validation(desk)))
    typed = {}
    texts = set()
    for name, suggest in systems.items():
        typed[name] = [typed_again(suggest, turns, place) for turns, place in calls]
        for turn in typed[name]:
            texts.update(turn.texts())
    vectors = embedded(texts)
    for name, turns in typed.items():
        bench.report(f"{desk}, {name}", turns=len(turns), **figures(turns, vectors))


if __name__ == "__main__":
    bench = Bench(__doc__, DESKS)
    for desk in bench.parts:
        measure(bench, desk)
