"""The README's chart: agreement with exhaustive search, against fetches and against bytes."""

from matplotlib.figure import Figure

OUR_COLOUR = "#c2410c"
GREYS = "#b6bcc6", "#7b8494", "#374151"
PANELS = {
    "fetches": ("Fetches per conversation", [1, 2, 5, 10, 20, 50]),
    "megabytes": ("MB per conversation", [1, 2, 5, 10]),
}


def points(curve, cost):
    return [each[cost] for each in curve], [each["agreement"] for each in curve]


def draw(ours, ivf, path):
    """`ours` has the costs by factor of the default margin, and `ivf` by lists and then probes."""
    figure = Figure(figsize=(9, 2.9), layout="constrained")
    left, right = figure.subplots(1, 2, sharey=True)
    for axes, (cost, (label, ticks)) in zip((left, right), PANELS.items(), strict=True):
        axes.plot(*points(ours.values(), cost), "o-", color=OUR_COLOUR, ms=4, label="Rejoinder")
        axes.plot(*points([ours[1]], cost), "*", color=OUR_COLOUR, ms=14, label="its default")
        for (lists, curve), grey in zip(ivf.items(), GREYS, strict=True):
            name = f"FAISS IVF, {lists} lists"
            axes.plot(*points(curve.values(), cost), ".-", color=grey, label=name)
        axes.set(xlabel=label, xscale="log")
        axes.set_xticks(ticks, ticks)
        axes.minorticks_off()
        axes.grid(alpha=0.25)
    left.set_ylabel("Agreement on SGD")
    right.legend(frameon=False, loc="lower right")
    figure.savefig(path, dpi=110)
