"""How often an FAQ gives the right answer, and how DailyDialog's replies are ranked."""

from benchmarks.common import Bench
from rejoinder_build.evaluation.accuracy import evaluate
from rejoinder_build.readers import Columns

FAQS = "clinc150", "banking77", "xsid"
# The second leaves out the dialogues that are also in the train split.
RANKING_FILES = "validation.1in10.tsv.gz", "validation-unseen.1in10.tsv.gz"


def report(bench, corpus, file):
    figures = evaluate(bench.release(corpus), file, Columns())
    shares = {name: value for name, value in figures.items() if isinstance(value, float)}
    bench.report(f"{corpus} on {file.name}", **shares)


if __name__ == "__main__":
    bench = Bench(__doc__, [*FAQS, "dailydialog"])
    for corpus in bench.parts:
        if corpus in FAQS:
            report(bench, corpus, bench.validation(corpus))
        else:
            for name in RANKING_FILES:
                report(bench, corpus, bench.data / corpus / name)
