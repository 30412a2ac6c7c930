"""The result of `cache-demo`, as one web page that needs no other file."""

import io
from collections.abc import Mapping
from itertools import accumulate
from pathlib import Path

from matplotlib.figure import Figure

from rejoinder.release.manifest import Manifest
from rejoinder_cli.replay import Run, bytes_fetched_by, summarise

Runs = Mapping[float, Run]  # by the cache's megabytes

COLUMNS = [
    "Cache",
    "Fetches a conversation",
    "Calls that waited",
    "MB before the first answer",
    "MB in all",
]
_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Rejoinder: the cache at work</title>
<style>
body {{ font: 16px/1.5 sans-serif; max-width: 56rem; margin: 2rem auto; padding: 0 1rem }}
svg {{ width: 100%; height: auto }}
table {{ border-collapse: collapse; width: 100% }}
th, td {{ padding: .3rem .6rem; text-align: right; border-bottom: 1px solid #ddd }}
tr > :first-child {{ text-align: left }}
</style>
<h1>The cache at work</h1>
<p>The server holds {replies:,} replies in {clusters} clusters. An edge fetches a cluster when a
conversation needs it, and keeps as many as fit in its cache. Each edge here started empty, and
answered the same {count:,} conversations.</p>
{chart}
<table>{table}</table>
<p><strong>The conversations are generated</strong> from model-written phrases. Each keeps to one
product, and some products are far more popular than others, so yours will give other figures:
<code>rejoinder loadtest</code> measures them. The megabytes leave out the models and the core,
which every edge downloads once. The last row is worked out from the clusters' sizes.</p>
</html>
"""


def write_page(manifest: Manifest, runs: Runs, file: Path) -> None:
    table = _html_row("th", COLUMNS)
    for row in rows_of(manifest, runs):
        table += _html_row("td", row)
    page = _PAGE.format(
        replies=manifest.replies,
        clusters=len(manifest.clusters()),
        count=_conversations_in(runs),
        chart=_chart(manifest, runs),
        table=table,
    )
    file.write_text(page, encoding="utf-8")


def _html_row(tag: str, cells: list[str]) -> str:
    inside = "".join(f"<{tag}>{cell}</{tag}>" for cell in cells)
    return f"<tr>{inside}</tr>\n"


def rows_of(manifest: Manifest, runs: Runs) -> list[list[str]]:
    rows = []
    for size, run in runs.items():
        figures = summarise(run)
        first_call = run.conversations[0][0]
        rows.append(
            _row(
                f"{size:.1f} MB",
                fetches=figures["fetches_mean"],
                waited=figures["waited_share"],
                first_mb=bytes_fetched_by([first_call]) / 1e6,
                total_mb=figures["bytes"] / 1e6,
            )
        )
    whole = _megabytes(manifest)
    fetches = len(manifest.clusters()) / _conversations_in(runs)
    rows.append(_row("Downloading everything", fetches, waited=0, first_mb=whole, total_mb=whole))
    return rows


def _row(name: str, fetches: float, waited: float, first_mb: float, total_mb: float) -> list[str]:
    return [name, f"{fetches:.2f}", f"{waited:.0%}", f"{first_mb:.2f}", f"{total_mb:.1f}"]


def _chart(manifest: Manifest, runs: Runs) -> str:
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    by_size, over_time = figure.subplots(1, 2)
    fetches = [summarise(run)["fetches_mean"] for run in runs.values()]
    by_size.plot(list(runs), fetches, color="grey", zorder=1)
    for (size, run), mean in zip(runs.items(), fetches, strict=True):
        by_size.scatter(size, mean)
        fetched_mb = [bytes_fetched_by(calls) / 1e6 for calls in run.conversations]
        over_time.plot(list(accumulate(fetched_mb, initial=0.0)), label=f"{size:.1f} MB cache")
    everything = len(manifest.clusters()) / _conversations_in(runs)
    by_size.axhline(everything, color="black", linestyle="--", label="Downloading everything")
    over_time.axhline(_megabytes(manifest), color="black", linestyle="--", label="Everything")
    by_size.set(xlabel="Cache (MB)", ylabel="Fetches a conversation", xlim=0, ylim=0)
    over_time.set(xlabel="Generated conversations", ylabel="MB downloaded", xlim=0, ylim=0)
    for axes in (by_size, over_time):
        axes.legend(frameon=False)
        axes.spines[["top", "right"]].set_visible(False)
    file = io.StringIO()
    figure.savefig(file, format="svg", metadata={"Date": None, "Creator": None})
    svg = file.getvalue()
    return svg[svg.index("<svg") :]  # without the XML prologue, which HTML does not allow


def _megabytes(manifest: Manifest) -> float:
    return sum(blob.size for blob in manifest.clusters()) / 1e6


def _conversations_in(runs: Runs) -> int:
    return len(next(iter(runs.values())).conversations)
