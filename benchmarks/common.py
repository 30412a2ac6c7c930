"""What the benchmarks share: their arguments, their releases and their output."""

import argparse
import gzip
import json
import os
import subprocess
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np

from corpora import EXAMPLES
from launching import REJOINDER
from rejoinder.text.messages import Turn
from rejoinder_build.readers import read_corpus
from rejoinder_cli.replay import scripts_of

CONFIDENCE_BANDS = 5


class Split(NamedTuple):
    """A corpus's files, within the folder of corpora, and the options that it is built with."""

    train: str | Path
    validation: str | Path
    options: tuple[str | Path, ...] = ()


KEEP_ALL = ("--keep-all",)
CORPORA = {
    "shop": Split(
        EXAMPLES / "conversations.jsonl",
        EXAMPLES / "validation.jsonl",
        (EXAMPLES / "faq.csv", "--silence", EXAMPLES / "silence.txt"),
    ),
    "games": Split("games/train.jsonl.gz", "games/validation.jsonl.gz"),
    "tweets": Split("tweets/train.jsonl.gz", "tweets/validation.jsonl.gz"),
    "bookings": Split("bookings/train.jsonl.gz", "bookings/validation.jsonl.gz"),
    "star": Split("star/train.jsonl.gz", "star/validation.jsonl.gz"),
    "clinc150": Split("clinc150/train.csv", "clinc150/validation.csv"),
    "banking77": Split("banking77/train-10shot.csv", "banking77/validation.csv"),
    "xsid": Split("languages/train.csv", "languages/validation.csv"),
    "dailydialog": Split("dailydialog/train.txt.gz", "dailydialog/validation.txt.gz", KEEP_ALL),
    "sgd": Split("sgd/train.jsonl.gz", "sgd/validation.jsonl.gz", KEEP_ALL),
}


class Bench:
    def __init__(self, description, choices=()):
        parser = argparse.ArgumentParser(description=description)
        parser.add_argument("data", type=Path, help="the folder of corpora")
        parser.add_argument("parts", nargs="*", help=f"any of {', '.join(choices)}; default: all")
        parser.add_argument("--work", type=Path, default=Path("work"), help="releases and results")
        arguments = parser.parse_args()
        if unknown := set(arguments.parts) - set(choices):
            parser.error(f"unknown: {', '.join(unknown)}")
        self.data = arguments.data.resolve()
        self.work = arguments.work.resolve()
        self.parts = arguments.parts or list(choices)
        self.work.mkdir(parents=True, exist_ok=True)

    def train(self, corpus):
        return self.data / CORPORA[corpus].train

    def validation(self, corpus):
        return self.data / CORPORA[corpus].validation

    def release(self, corpus):
        return self.build(corpus, self.train(corpus), *CORPORA[corpus].options)

    def build(self, name, *arguments, program=REJOINDER):
        """A release that is there already is reused."""
        out = self.work / name
        if out.exists():
            return out
        started = time.monotonic()
        build = subprocess.Popen([*program, "build", *arguments, "--out", out])
        _, status, usage = os.wait4(build.pid, 0)
        assert status == 0, f"the build of {name} failed"
        self.report(
            f"{name} build",
            seconds=round(time.monotonic() - started),
            cpu_seconds=round(usage.ru_utime + usage.ru_stime),
            peak_gb=usage.ru_maxrss * 1024 / 1e9,
        )
        return out

    def scripts(self, corpus):
        """For each validation conversation, the messages of each of its calls."""
        return scripts_of(read_corpus([self.validation(corpus)]))

    def conversations(self, corpus):
        """The same, with turns in place of messages."""
        return [list(map(turns_of, script)) for script in self.scripts(corpus)]

    def report(self, name, **figures):
        record = {"name": name}
        for key, value in figures.items():
            record[key] = round(value, 4) if isinstance(value, float) else value
        line = json.dumps(record)
        print(line, flush=True)
        with (self.work / "results.jsonl").open("a") as results:
            print(line, file=results)


def conversations_in(path):
    """Each conversation's messages, with any labels that a build leaves out."""
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line)["messages"] for line in lines]


def turns_of(messages):
    return [Turn(each["role"], each["content"], each.get("name", "")) for each in messages]


def confidence_figures(is_right, confidences):
    """Takes arrays about each call's first suggestion. A call that had none has NaN."""
    surest_first = np.argsort(-confidences, stable=True)  # NaN comes last
    answered = surest_first[: np.isfinite(confidences).sum()]
    gaps = 0
    for band in np.array_split(answered, CONFIDENCE_BANDS):
        gaps += abs(confidences[band].sum() - is_right[band].sum())
    return {
        "sure_first": is_right[surest_first[: len(is_right) // 3]].mean(),
        "miscalibration": gaps / len(answered),
    }


def time_in_turn(systems, conversations):
    """Systems take turns by conversation, so that any disturbance falls on them all."""
    times = {name: [] for name in systems}
    for calls in conversations:
        for name, answer in systems.items():
            for turns in calls:
                started = time.perf_counter()
                answer(turns)
                times[name].append(1000 * (time.perf_counter() - started))
    return {name: median(each) for name, each in times.items()}
