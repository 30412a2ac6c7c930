"""Replays conversations against edges, and sums up what they cost."""

import asyncio
import math
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from statistics import fmean
from typing import Any, NamedTuple

from rejoinder import AsyncClient, RejoinderError, RespondResponse
from rejoinder_build.corpus import Corpus, LoggedTurn

# The `messages` of each call of one conversation.
Script = list[list[dict[str, Any]]]
Figures = dict[str, Any]


class TimedCall(NamedTuple):
    seconds: float
    answer: RespondResponse | RejoinderError


class Run(NamedTuple):
    conversations: list[list[TimedCall]]
    seconds: float

    def calls(self) -> list[TimedCall]:
        return list(chain.from_iterable(self.conversations))


def scripts_of(corpus: Corpus) -> list[Script]:
    """A call for each reply to the user or to a tool. An FAQ's question is one call."""
    scripts: list[Script] = []
    for conversation in corpus.conversations:
        messages = [_message(turn) for turn in conversation.turns]
        script = [messages[:position] for position in conversation.call_positions()]
        if script:
            scripts.append(script)
    questions: list[str] = []
    for answer in corpus.answers:
        questions += answer.examples
    for question, _ in corpus.unanswered:
        questions.append(question)
    for question in questions:
        messages = [{"role": "user", "content": question}]
        scripts.append([messages])
    return scripts


def _message(turn: LoggedTurn) -> dict[str, Any]:
    message: dict[str, Any] = {"role": turn.role, "content": turn.text}
    if turn.tool:
        message["name"] = turn.tool
    if turn.arguments:
        message["arguments"] = turn.arguments
    if turn.failed:
        message["is_error"] = True
    return message


async def replay(
    scripts: Sequence[Script], edges: Sequence[str], concurrency: int, cold: bool
) -> Run:
    """The conversations are dealt to the edges in turn, and each has `concurrency` at a time."""
    done = []

    async def user(edge: AsyncClient, waiting: Iterator[Script]) -> None:
        async with edge:
            for script in waiting:
                if cold:
                    await edge.clear_cache()
                done.append([await _timed_call(edge, messages) for messages in script])

    users = []
    for number, url in enumerate(edges):
        share = scripts[number :: len(edges)]
        waiting = iter(share)
        for _ in range(min(concurrency, len(share))):
            # Each has its own client, as httpx's pool slows down with its number of connections.
            users.append(user(AsyncClient(url), waiting))
    started = time.perf_counter()
    await asyncio.gather(*users)
    return Run(done, time.perf_counter() - started)


async def _timed_call(edge: AsyncClient, messages: list[dict[str, Any]]) -> TimedCall:
    started = time.perf_counter()
    try:
        answer: RespondResponse | RejoinderError = await edge.respond(messages)
    except RejoinderError as error:
        answer = error
    return TimedCall(time.perf_counter() - started, answer)


def answers_in(calls: Sequence[TimedCall]) -> list[RespondResponse]:
    return [call.answer for call in calls if isinstance(call.answer, RespondResponse)]


def bytes_fetched_by(calls: Sequence[TimedCall]) -> int:
    return sum(answer.stats.bytes_fetched for answer in answers_in(calls))


def _fetches_by(calls: Sequence[TimedCall]) -> int:
    return sum(answer.stats.fetches for answer in answers_in(calls))


def summarise(run: Run) -> Figures:
    conversations = len(run.conversations)
    calls = run.calls()
    answers = answers_in(calls)
    fetches = [_fetches_by(conversation) for conversation in run.conversations]
    fetched_bytes = bytes_fetched_by(calls)
    needed = sum(len(answer.stats.clusters) for answer in answers)
    hits = sum(answer.stats.cache_hits for answer in answers)
    statuses = Counter(answer.status for answer in answers)
    latencies_ms = []
    waits_ms = []
    errors = []
    degraded = 0
    for seconds, answer in calls:
        latencies_ms.append(1000 * seconds)
        if isinstance(answer, RejoinderError):
            errors.append(str(answer))
            continue
        if answer.stats.waited:
            waits_ms.append(1000 * seconds)
        if answer.degraded:
            degraded += 1
    return {
        "conversations": conversations,
        "calls": len(calls),
        "fetches": sum(fetches),
        "fetches_mean": fmean(fetches),
        "fetches_p95": _percentile(fetches, 95),
        "fetches_histogram": dict(sorted(Counter(fetches).items())),
        "waited_share": len(waits_ms) / len(calls),
        "waits_per_conversation": len(waits_ms) / conversations,
        "waited_ms_per_conversation": sum(waits_ms) / conversations,
        "bytes": fetched_bytes,
        "bytes_per_conversation": round(fetched_bytes / conversations),
        "cache_hit_rate": hits / needed if needed else None,
        "latency_p50_ms": _percentile(latencies_ms, 50),
        "latency_p95_ms": _percentile(latencies_ms, 95),
        "latency_p99_ms": _percentile(latencies_ms, 99),
        "calls_per_second": len(calls) / run.seconds,
        "no_match": statuses["no_match"],
        "degraded": degraded,
        "errors": len(errors),
        "first_error": errors[0] if errors else None,
    }


def _percentile(values: Sequence[float], percent: int) -> float:
    return sorted(values)[math.ceil(len(values) * percent / 100) - 1]
