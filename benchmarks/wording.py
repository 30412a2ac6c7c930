"""What the prior for common wording does to the best reply of a `--keep-all` store.

first    it is what was sent, word for word
overlap  the F1 of its words against those that were sent
foreign  it has a number, or a capital inside a sentence, that the conversation does not
"""

import re
from collections import Counter

import numpy as np

from benchmarks.common import Bench
from rejoinder.local import LocalRelease
from rejoinder.text.spans import words_of
from rejoinder_build.evaluation.accuracy import cases_of
from rejoinder_build.readers import read_corpus
from rejoinder_build.replies.priors import wording_priors

VALUE = re.compile(r"(?<=[^.?!] )[A-Z][a-z]{2,}|\d+")


def marks(case, reply):
    offered, sent = words_of(reply), words_of(case.expected)
    shared = (Counter(offered) & Counter(sent)).total()
    said = " ".join(turn.text for turn in case.request.turns).lower()
    is_foreign = any(not re.search(rf"\b{value.lower()}\b", said) for value in VALUE.findall(reply))
    return offered == sent, 2 * shared / (len(offered + sent) or 1), is_foreign


if __name__ == "__main__":
    bench = Bench(__doc__, ["sgd", "dailydialog"])
    for corpus in bench.parts:
        edge = LocalRelease(bench.release(corpus))
        store = edge.whole_store
        texts = [record.text for record in store.replies()]
        priors = {"with": store.priors, "without": store.priors - wording_priors(texts)}
        results = {name: [] for name in priors}
        for case in cases_of(read_corpus([bench.validation(corpus)])):
            query = edge.respond(case.request._replace(min_confidence=0)).context.queries[0]
            cosines = query.cosines(store.vectors)
            for name, prior in priors.items():
                results[name].append(marks(case, texts[(cosines + prior).argmax()]))
        for name, each in results.items():
            first, overlap, foreign = np.mean(each, 0).tolist()
            bench.report(f"{corpus} {name} it", first=first, overlap=overlap, foreign=foreign)
