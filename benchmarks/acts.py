"""How well a sentence is read: `python -m benchmarks.acts [DATA]`.

acts_held_out.tsv is model-written and model-labelled, by the model that wrote the seeds, so it
flatters the network. DATA adds sentences that people wrote.
"""

import csv
import gzip
import json
import sys
import time
from pathlib import Path

from rejoinder.text.acts import ACTS, acts_of
from rejoinder.text.normalising import normalise
from rejoinder.text.splitting import split_sentences

# An act that is not here is scored on every speaker.
SPEAKERS = {"done": "agent"} | dict.fromkeys(
    ["agrees", "refuses", "failed", "follows_up"], "customer"
)
NO_RESULT = {"REQUEST", "CONFIRM", "REQ_MORE", "GOODBYE"}
NOT_REQUESTS = {"greeting", "goodbye", "thank you", "yes", "no"}  # CLINC150's intents


def read(text):
    return acts_of(normalise(text))


def rows_of(path, **options):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, **options))


def held_out():
    path = Path(__file__).with_name("acts_held_out.tsv")
    return rows_of(path, delimiter="\t", quoting=csv.QUOTE_NONE)


def precision_and_recall(said, wanted):
    right = sum(a and b for a, b in zip(said, wanted, strict=True))
    precision = f"{right / sum(said):.2f}" if any(said) else "-"
    return f"{precision} / {right / sum(wanted):.2f}"


def compare(name, rows):
    print(f"\n{name}, {len(rows)} sentences: act, positives, precision / recall")
    for act in ACTS:
        scored = [row for row in rows if SPEAKERS.get(act, row["speaker"]) == row["speaker"]]
        texts = [row["model_written_text"] for row in scored]
        wanted = [act in row["acts"].split() for row in scored]
        learnt = precision_and_recall([act in read(text) for text in texts], wanted)
        print(f"  {act:<11}{sum(wanted):>4}   {learnt}")


def shares(name, texts, acts):
    print(f"\n{name}, {len(texts)} texts: act, share that have it")
    readings = list(map(read, texts))
    for act in acts:
        print(f"  {act:<11}{sum(act in each for each in readings) / len(texts):.4f}")


def agents_turns(path):
    """Each with the set of dialogue acts that the corpus gives it."""
    with gzip.open(path, "rt", encoding="utf-8") as file:
        turns = [turn for line in file for turn in json.loads(line)["messages"]]
    return [(t["content"], {act[0] for act in t["acts"]}) for t in turns if t.get("acts")]


def check_on_people(data):
    for corpus in ("clinc150", "banking77", "languages"):
        rows = rows_of(data / corpus / "validation.csv")
        questions = [row["question"] for row in rows if row["answer"] not in NOT_REQUESTS]
        shares(corpus, questions, ["courtesy", "automatic", "refuses", "agrees", "failed"])
        asked = [question.rstrip("?？؟ ") for question in questions if question[-1] in "?？؟"]
        if asked:
            shares(f"{corpus}, question marks taken off", asked, ["asks"])
    turns = agents_turns(data / "bookings/validation.jsonl.gz")
    print("\nbookings: agents' turns in which a sentence is read as done")
    for name, texts in {
        "success": [text for text, acts in turns if "NOTIFY_SUCCESS" in acts],
        "failure": [t for t, acts in turns if acts - {"REQ_MORE"} == {"NOTIFY_FAILURE"}],
        "no result": [text for text, acts in turns if acts <= NO_RESULT],
    }.items():
        done = sum(any("done" in read(each) for each in split_sentences(text)) for text in texts)
        print(f"  {name:<11}{done / len(texts):.3f} of {len(texts)}")


def microseconds(texts):
    rounds = []
    for _ in range(30):
        started = time.perf_counter()
        for text in texts:
            acts_of(text)
        rounds.append((time.perf_counter() - started) / len(texts))
    return min(rounds) * 1e6


def main():
    rows = held_out()
    english = [row for row in rows if row["language"] == "en"]
    compare("English", english)
    compare("Other languages", [row for row in rows if row["language"] != "en"])
    if sys.argv[1:]:
        check_on_people(Path(sys.argv[1]))
    texts = [normalise(row["model_written_text"]) for row in english]
    print(f"\n{microseconds(texts):.1f} microseconds a sentence, with its words cached")


if __name__ == "__main__":
    main()
