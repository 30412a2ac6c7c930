"""A load test as a picture."""

from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from rejoinder_cli.replay import Run


def draw(run: Run, histogram: dict[int, int], file: Path) -> None:
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    fetches, latency = figure.subplots(1, 2)
    fetches.bar(list(histogram), list(histogram.values()))
    fetches.set(xlabel="Cluster fetches", ylabel="Conversations")
    fetches.xaxis.set_major_locator(MaxNLocator(integer=True))
    latency.ecdf([1000 * call.seconds for call in run.calls()])
    latency.set(xlabel="Latency (ms)", ylabel="Share of calls", xscale="log")
    latency.grid(alpha=0.3)
    figure.savefig(file, dpi=150)
