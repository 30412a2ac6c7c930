"""Requests that are as costly as the limits allow, or past them. The soak benchmark uses them."""

import json
from typing import NamedTuple

from harness import chat


class Costly(NamedTuple):
    path: str
    body: bytes
    status: int


def _post(path, status, **fields):
    text = json.dumps(fields, separators=(",", ":"), ensure_ascii=False)
    return Costly(path, text.encode(errors="backslashreplace"), status)


def _respond(status, *messages, **fields):
    return _post("/respond", status, messages=[*messages, *chat("Where is my parcel?")], **fields)


def _says(content, role="user"):
    return {"role": role, "content": content}


def _words(count, seed=0):
    return " ".join(f"{(seed * count + number) * 2654435761 % 2**32:x}" for number in range(count))


def _nested(depth):
    return [_nested(depth - 1)] if depth else []


def for_the_edge():
    text = {"type": "text", "text": "parcel " * 4500}
    result = {"type": "tool_result"}
    keys = {f"{number:x}": 0 for number in range(90_000)}
    return {
        "zeros for parts": _respond(422, _says([0] * 500_000)),
        "empty parts": _respond(422, *[_says([{}] * 99)] * 999),
        "bad messages": _respond(422, *[_says([0] * 5)] * 999),
        "parts over the text limit": _respond(422, _says([text] * 30)),
        "nested arrays": _respond(422, _says([_nested(150)] * 3400, "tool")),
        "bad variables": _respond(422, variables={key: [] for key in list(keys)[:45_000]}),
        "bad filters": _respond(422, filter=keys),
        "bad candidates": _post("/rank", 422, messages=chat("Hi"), candidates=[0] * 500_000),
        "bad feedback": _post("/feedback", 422, shown=[0] * 500_000),
        "many messages": _respond(200, *chat(*(_words(100, seed) for seed in range(999)))),
        "long messages": _respond(200, *chat(*(_words(3400, seed) for seed in range(32)))),
        "many parts": _respond(200, *[_says([{"text": "my parcel"}] * 5)] * 999),
        "many tool results": _respond(
            200, _says([result | {"content": {"order": number}} for number in range(5000)])
        ),
        "many tool messages": _respond(
            200, *(_says(json.dumps({f"k{n}": _words(100, n)}), "tool") for n in range(999))
        ),
        "a long system prompt": _respond(200, _says("Be brief. " * 100_000, "system")),
        "a tool result of zeros": _respond(200, _says([0] * 500_000, "tool")),
        "a tool result of keys": _respond(200, _says(keys, "tool")),
        "a tool result of brackets": _respond(
            200, _says(json.dumps([_nested(150)] * 3400), "tool")
        ),
        "half emoji": _respond(200, _says("\ud83d" * 170_000, "system")),
        "combining marks": _post(
            "/respond", 200, messages=chat("\u0301" * 15_000 + "\u0316" * 15_000)
        ),
        "ligatures": _post("/respond", 200, messages=chat(*["\ufdfa" * 32_000] * 9)),
        "unknown words": _post("/respond", 200, messages=chat(_words(3400).translate(_LETTERS))),
        "ligatures, on the loop": _post("/respond", 200, messages=chat("\ufdfa" * 1450)),
        "unknown words, on the loop": _post(
            "/respond", 200, messages=chat(_words(640).translate(_LETTERS))
        ),
        "long variables": _respond(200, variables={f"k{n}": "\ufdfa" * 1500 for n in range(200)}),
        "a filter that passes nothing": _respond(
            200, filter={"topic": [_words(5, n) for n in range(100)]}, draft="zz", min_confidence=0
        ),
        "a long draft": _respond(200, draft="\ufdfa" * 32_000, top_k=100, min_confidence=0),
        "many candidates": _post(
            "/rank", 200, messages=chat("Hi"), candidates=[_words(100, n) for n in range(1000)]
        ),
    }


def for_the_server():
    keys = {f"{number:x}": 0 for number in range(90_000)}
    return {
        "zeros for examples": _post("/replies", 422, text="Hi", examples=[0] * 500_000),
        "unknown fields": _post("/replies", 422, text="Hi", **keys),
        "large metadata": _post("/replies", 422, text="Hi", metadata={"a": [0] * 500_000}),
        "wide metadata": _post("/replies", 422, text="Hi", metadata=keys),
        "zeros for keys": Costly("/missing", b"[" + b"0," * 500_000 + b"0]", 422),
        "bad keys": Costly("/missing", b"[" + b"[0,0]," * 19_999 + b"0]", 422),
        "bad counts": _post("/usage", 422, edge="an-edge-1", batch=1, counts=keys),
    }


_LETTERS = str.maketrans("0123456789", "ghilmnorst")
