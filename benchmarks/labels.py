"""How well dangerous topics, stances and claims are read.

The held-out sentences are model-written and model-labelled, by a writer that training never saw.
Each desk's own messages, which people wrote, show what is silenced needlessly.
"""

from benchmarks.acts import precision_and_recall
from benchmarks.common import Bench, conversations_in
from rejoinder.retrieval.silence import built_in_topics
from rejoinder.text.labels import CLAIMS, STANCES, USUAL_DANGER, labels_of
from rejoinder.text.topics import TOPICS
from rejoinder_build.indexing.danger import least_danger
from rejoinder_build.readers import read_corpus
from rejoinder_build.training.labels import HELD_OUT, SENTENCES, read_examples

UNSEEN = sorted(SENTENCES.glob(f"{HELD_OUT}*.tsv"))
IN_ENGLISH = [path for path in UNSEEN if path.match(f"{HELD_OUT}-en-*")]
IN_OTHER_LANGUAGES = [path for path in UNSEEN if path not in IN_ENGLISH]


def silenced_share(texts, least):
    count = 0
    for text in texts:
        count += any(danger >= least for danger, _ in built_in_topics([text]))
    return count / len(texts)


def topic_figures(paths, least=USUAL_DANGER):
    examples = read_examples(paths)
    dangerous = [text for text, label in examples if label in TOPICS]
    lookalikes = [text for text, label in examples if label == "lookalike"]
    return {
        "dangerous": silenced_share(dangerous, least),
        "lookalikes": silenced_share(lookalikes, least),
    }


def label_figures(head, labels, others=()):
    """The precision and the recall of each label of one of the network's heads."""
    examples = [each for each in read_examples(IN_ENGLISH) if each.label in (*labels, *others)]
    predicted = [getattr(labels_of(each.text), head) for each in examples]
    figures = {}
    for label in labels:
        said = [each == label for each in predicted]
        wanted = [each.label == label for each in examples]
        figures[label] = precision_and_recall(said, wanted)
    return figures


def desk_figures(bench, corpus):
    """With the sensitivity that a build chooses for this desk."""
    least = least_danger(read_corpus([bench.train(corpus)]), ())
    texts = []
    for messages in conversations_in(bench.validation(corpus)):
        texts += [message["content"] for message in messages if message["role"] == "user"]
    return topic_figures(IN_ENGLISH, least) | {"own_messages": silenced_share(texts, least)}


if __name__ == "__main__":
    bench = Bench(__doc__, ["games", "tweets"])
    bench.report("silenced in English", **topic_figures(IN_ENGLISH))
    bench.report("silenced in other languages", **topic_figures(IN_OTHER_LANGUAGES))
    for corpus in bench.parts:
        bench.report(f"silenced at {corpus}", **desk_figures(bench, corpus))
    bench.report("stances", **label_figures("stance", STANCES))
    bench.report("claims", **label_figures("claim", CLAIMS, others=["plain"]))
