"""How well dangerous topics, stances and claims are read: `python -m benchmarks.labels [DATA]`.

The held-out sentences are model-written and model-labelled, by a writer that training never saw.
DATA adds messages that people wrote, and lists those that would be silenced.
"""

import gzip
import json
import sys
from pathlib import Path

from benchmarks.acts import precision_and_recall
from rejoinder.retrieval.silence import built_in_topics
from rejoinder.text.labels import CLAIMS, LEAST_DANGER, STANCES, USUAL_DANGER, labels_of
from rejoinder.text.normalising import normalise
from rejoinder.text.topics import TOPICS
from rejoinder_build.indexing.danger import least_danger
from rejoinder_build.readers import read_corpus
from rejoinder_build.training.labels import HELD_OUT, SENTENCES, read_examples

UNSEEN = sorted(SENTENCES.glob(f"{HELD_OUT}*.tsv"))
IN_ENGLISH = [path for path in UNSEEN if path.match(f"{HELD_OUT}-en-*")]


def silenced(texts, least=USUAL_DANGER):
    return [text for text in texts if any(own >= least for own, _ in built_in_topics([text]))]


def check_topics(name, paths):
    examples = read_examples(paths)
    print(f"\n{name}: sentences, and the share silenced from {LEAST_DANGER} and {USUAL_DANGER}")
    for kind, labels in (("dangerous", TOPICS), *((x, [x]) for x in ("lookalike", "ordinary"))):
        texts = [text for text, label in examples if label in labels]
        shares = (len(silenced(texts, at)) / len(texts) for at in (LEAST_DANGER, USUAL_DANGER))
        print(f"  {kind:<11}{len(texts):>5}", *(f"  {share:.3f}" for share in shares))


def check_stances_and_claims(paths):
    examples = read_examples(paths)
    print("\nlabel, precision / recall")
    for head, labels, others in (("stance", STANCES, ()), ("claim", CLAIMS, ("plain",))):
        scored = [each for each in examples if each.label in (*labels, *others)]
        read = [getattr(labels_of(each.text), head) for each in scored]
        for label in labels:
            said, wanted = [each == label for each in read], [e.label == label for e in scored]
            print(f"  {label:<11}{precision_and_recall(said, wanted)}")


def conversations_in(path):
    with gzip.open(path, "rt", encoding="utf-8") as file:
        return [json.loads(line)["messages"] for line in file]


def answers_to_confirmations(conversations):
    """Each with whether it was a yes: by the corpus's acts, the agent did not confirm again."""
    for messages in conversations:
        spoken = [message for message in messages if message["role"] != "tool"]
        confirms = [any(act[0] == "CONFIRM" for act in m.get("acts", ())) for m in spoken]
        for place in range(1, len(spoken) - 1):
            if confirms[place - 1] and spoken[place]["role"] == "user":
                yield spoken[place]["content"], not confirms[place + 1]


def check_on_people(data):
    dangerous = [text for text, label in read_examples(IN_ENGLISH) if label in TOPICS]
    for corpus in ("games", "tweets", "bookings"):
        conversations = conversations_in(data / corpus / "validation.jsonl.gz")
        texts = [m["content"] for each in conversations for m in each if m["role"] == "user"]
        least = least_danger(read_corpus([data / corpus / "train.jsonl.gz"]), ())
        found, caught = silenced(texts, least), silenced(dangerous, least)
        print(f"\n{corpus}, least danger {least}: catches {len(caught) / len(dangerous):.3f}")
        print(f"{len(found)} of {len(texts)} silenced, {len(found) / len(texts):.4f}")
        for text in found:
            print(f"  {text[:200]!r}")
    answers = [*answers_to_confirmations(conversations)]
    said = [labels_of(normalise(text)).stance == "yes" for text, _ in answers]
    figures = precision_and_recall(said, [is_yes for _, is_yes in answers])
    print(f"\nbookings, {len(answers)} answers: a yes, precision / recall {figures}")


def main():
    for path in IN_ENGLISH:
        check_topics(path.stem, [path])
    check_topics("other languages", [path for path in UNSEEN if path not in IN_ENGLISH])
    check_stances_and_claims(IN_ENGLISH)
    if sys.argv[1:]:
        check_on_people(Path(sys.argv[1]))


if __name__ == "__main__":
    main()
