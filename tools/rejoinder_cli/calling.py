"""`loadtest` and `chat`."""

import asyncio
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from rejoinder import Client
from rejoinder.client import DEFAULT_EDGE
from rejoinder.errors import InputError, RejoinderError, needing
from rejoinder_cli.common import (
    Edge,
    Json,
    console,
    plain,
    say,
    show_figures,
    show_json,
    show_table,
)
from rejoinder_cli.replay import Figures, Run, Script, replay, scripts_of, summarise
from rejoinder_cli.server_load import load_between, totals_of

app = typer.Typer()


def _threshold(meaning: str) -> Any:
    return Option(min=0, help=meaning, rich_help_panel="Exit with 1 beyond these")


@app.command()
def loadtest(
    file: Annotated[Path, Argument(help="Conversations to replay, turn by turn.")],
    edge: Annotated[
        list[str] | None,
        Option(metavar="URL", help="The edge. Repeat it for a fleet.", show_default=DEFAULT_EDGE),
    ] = None,
    server: Annotated[
        str | None, Option(metavar="URL", help="Also report the load on this server.")
    ] = None,
    cold: Annotated[
        bool, Option("--cold", help="Clear the edge's cache before each conversation.")
    ] = False,
    warm: Annotated[
        bool, Option("--warm", help="Keep the cache, as by default. With --cold, report both.")
    ] = False,
    concurrency: Annotated[int, Option(min=1, help="Conversations at a time, on each edge.")] = 1,
    limit: Annotated[int | None, Option(min=1, help="Replay only this many.")] = None,
    json: Json = False,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Also draw a PNG or SVG.")] = None,
    max_fetches: Annotated[float | None, _threshold("Mean fetches a conversation.")] = None,
    max_bytes: Annotated[float | None, _threshold("Mean bytes a conversation.")] = None,
    max_p95_ms: Annotated[float | None, _threshold("95th percentile of latency.")] = None,
    max_errors: Annotated[int, _threshold("Failed calls.")] = 0,
) -> None:
    """Count edges' fetches, bytes and waiting over real conversations."""
    if cold and concurrency > 1:
        raise InputError("--cold clears a cache that all calls share, so it needs --concurrency 1")
    if plot:
        with needing("plot"):
            from rejoinder_cli.plot import draw
    with needing("build"):
        from rejoinder_build.readers import read_corpus

        scripts = scripts_of(read_corpus([file]))[:limit]
    if not scripts:
        raise InputError(f"{file} has no user message with a reply after it")

    edges = edge or [DEFAULT_EDGE]
    modes = []
    if cold:
        modes.append("cold")
    if warm or not cold:
        modes.append("warm")
    runs = {}
    reports = {}
    for mode in modes:
        runs[mode], reports[mode] = _measure(scripts, edges, server, concurrency, mode == "cold")
    _show_reports(reports, json)
    if plot:
        draw(runs[modes[0]], reports[modes[0]]["fetches_histogram"], plot)
    limits = {
        "fetches_mean": max_fetches,
        "bytes_per_conversation": max_bytes,
        "latency_p95_ms": max_p95_ms,
        "errors": max_errors,
    }
    _check_limits(reports, limits)


def _show_reports(reports: dict[str, Figures], json: bool) -> None:
    """One report is shown by itself, and a cold and a warm one side by side."""
    first = next(iter(reports.values()))
    if json:
        show_json(first if len(reports) == 1 else reports)
    elif len(reports) == 1:
        show_figures(first)
    else:
        rows = []
        for name in first:
            values = [figures.get(name) for figures in reports.values()]
            rows.append([name.replace("_", " "), *values])
        show_table(["", *reports], rows)


def _check_limits(reports: dict[str, Figures], limits: dict[str, float | None]) -> None:
    broken = []
    for figures in reports.values():
        for name, most in limits.items():
            if most is not None and figures[name] > most:
                broken.append(f"{name} is {figures[name]:g}, over {most:g}")
    if broken:
        raise RejoinderError("; ".join(broken))


def _measure(
    scripts: list[Script], edges: list[str], server: str | None, concurrency: int, cold: bool
) -> tuple[Run, Figures]:
    before = _totals(server)
    run = asyncio.run(replay(scripts, edges, concurrency, cold))
    figures = {"edges": len(edges)} | summarise(run)
    after = _totals(server) if before else None
    if before and after:
        figures |= load_between(before, after, run.seconds)
    return run, figures


def _totals(server: str | None) -> dict[str, float] | None:
    """REJOINDER_SERVER may be set for other commands, to a proxy that hides the metrics."""
    try:
        return totals_of(server) if server else None
    except RejoinderError as error:
        print(f"warning: the server's load is left out: {plain(error)}", file=sys.stderr)
        return None


@app.command()
def chat(edge: Edge = DEFAULT_EDGE) -> None:
    """Talk to an edge. An empty line starts a new conversation, and Ctrl-D ends."""
    messages: list[dict[str, str]] = []
    with Client(edge) as client:
        while True:
            console().print("you> ", style="bold", end="")
            line = sys.stdin.readline()
            if not line:
                say("")
                return
            if line.strip():
                _take_turn(client, messages, line.strip())
            else:
                messages.clear()
                say("(a new conversation)", "dim")


def _take_turn(client: Client, messages: list[dict[str, str]], text: str) -> None:
    """Send one message, print the best reply, and add both to `messages`."""
    messages.append({"role": "user", "content": text})
    answer = client.respond(messages, top_k=1)
    if not answer.replies:
        say("(no suggestion)", "dim")
        return
    reply = answer.replies[0]
    messages.append({"role": "assistant", "content": reply.text})
    note = ", degraded" if answer.degraded else ""
    say(f"bot> {reply.text}", "cyan")
    say(f"     confidence {reply.confidence:.2f}, fetches {answer.stats.fetches}{note}", "dim")
