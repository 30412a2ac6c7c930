"""Replays conversations against edges, and sums up what they cost."""

import asyncio
import math
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any, NamedTuple

from rejoinder import AsyncClient, RejoinderError, RespondResponse
from rejoinder_build.corpus import Corpus, LoggedTurn

# The `messages` of each call of one conversation.
Script = list[list[dict[str, Any]]]


class TimedCall(NamedTuple):
    seconds: float
    answer: RespondResponse | RejoinderError


class Run(NamedTuple):
    conversations: list[list[TimedCall]]
    seconds: float


def scripts_of(corpus: Corpus) -> list[Script]:
    """A call for each reply to the user or to a tool. An FAQ's question is one call."""
    scripts: list[Script] = []
    for conversation in corpus.conversations:
        messages = [*map(_message, conversation.turns)]
        scripts.append([messages[:place] for place in conversation.call_positions()])
    questions = [example for answer in corpus.answers for example in answer.examples]
    questions += [question for question, _ in corpus.unanswered]
    scripts += [[[{"role": "user", "content": question}]] for question in questions]
    return [script for script in scripts if script]


def _message(turn: LoggedTurn) -> dict[str, Any]:
    call = {"name": turn.tool, "arguments": turn.arguments, "is_error": turn.failed}
    return {"role": turn.role, "content": turn.text} | {k: v for k, v in call.items() if v}


async def replay(
    scripts: Sequence[Script], edges: Sequence[str], concurrency: int, cold: bool
) -> Run:
    """The conversations are dealt to the edges in turn, and each has `concurrency` at a time."""
    done = []

    async def call(edge: AsyncClient, messages: list[dict[str, Any]]) -> TimedCall:
        started = time.perf_counter()
        try:
            answer: RespondResponse | RejoinderError = await edge.respond(messages)
        except RejoinderError as error:
            answer = error
        return TimedCall(time.perf_counter() - started, answer)

    async def user(edge: AsyncClient, waiting: Iterator[Script]) -> None:
        async with edge:
            for script in waiting:
                if cold:
                    await edge.clear_cache()
                done.append([await call(edge, messages) for messages in script])

    users = []
    for place, url in enumerate(edges):
        share = scripts[place :: len(edges)]
        waiting = iter(share)
        # A client each: httpx's pool slows down with the number of its connections.
        users += [(AsyncClient(url), waiting) for _ in range(min(concurrency, len(share)))]
    started = time.perf_counter()
    await asyncio.gather(*(user(*each) for each in users))
    return Run(done, time.perf_counter() - started)


def answers_in(calls: Sequence[TimedCall]) -> list[RespondResponse]:
    return [call.answer for call in calls if isinstance(call.answer, RespondResponse)]


def summarise(run: Run) -> dict[str, Any]:
    answered = [*map(answers_in, run.conversations)]
    answers = [answer for conversation in answered for answer in conversation]
    calls = [call for conversation in run.conversations for call in conversation]
    errors = [str(call.answer) for call in calls if isinstance(call.answer, RejoinderError)]
    fetches = [sum(answer.stats.fetches for answer in conversation) for conversation in answered]
    fetched = sum(answer.stats.bytes_fetched for answer in answers)
    needed = sum(len(answer.stats.clusters) for answer in answers)
    milliseconds = [1000 * call.seconds for call in calls]
    waits = [1000 * call.seconds for call in calls for a in answers_in([call]) if a.stats.waited]
    return {
        "conversations": len(run.conversations),
        "calls": len(calls),
        "fetches": sum(fetches),
        "fetches_mean": fmean(fetches),
        "fetches_p95": _percentile(fetches, 95),
        "fetches_histogram": dict(sorted(Counter(fetches).items())),
        "waited_share": len(waits) / len(calls),
        "waits_per_conversation": len(waits) / len(answered),
        "waited_ms_per_conversation": sum(waits) / len(answered),
        "bytes": fetched,
        "bytes_per_conversation": round(fetched / len(answered)),
        "cache_hit_rate": sum(a.stats.cache_hits for a in answers) / needed if needed else None,
        **{f"latency_p{p}_ms": _percentile(milliseconds, p) for p in (50, 95, 99)},
        "calls_per_second": len(calls) / run.seconds,
        "no_match": sum(answer.status == "no_match" for answer in answers),
        "degraded": sum(answer.degraded for answer in answers),
        "errors": len(errors),
        "first_error": errors[0] if errors else None,
    }


def _percentile(values: Sequence[float], percent: int) -> float:
    return sorted(values)[math.ceil(len(values) * percent / 100) - 1]
