"""What the benchmarks share: their arguments, their releases and their output."""

import argparse
import json
import os
import subprocess
import time
from pathlib import Path
from statistics import median

from launching import REJOINDER
from rejoinder.text.messages import Turn
from rejoinder_build.readers import read_corpus
from rejoinder_cli.replay import scripts_of

# Each corpus: its training files, then its validation file.
CORPORA = {
    "dailydialog": ("dailydialog/train.txt.gz", "dailydialog/validation.txt.gz"),
    "sgd": ("sgd/train.jsonl.gz", "sgd/validation.jsonl.gz"),
    "star": ("star/train.jsonl.gz", "star/validation.jsonl.gz"),
    "kdconv": ("kdconv/train.jsonl.gz", "kdconv/validation.jsonl.gz"),
    "ubuntu-irc": ("ubuntu-irc/train.jsonl.gz", "ubuntu-irc/validation.jsonl.gz"),
    "clinc150": ("clinc150/train.csv", "clinc150/validation.csv"),
    "clinc150-10shot": ("clinc150/train-10shot.csv", "clinc150/validation.csv"),
    "banking77": ("banking77/train-10shot.csv", "banking77/validation.csv"),
    "mixed": ("dailydialog/train.txt.gz", "clinc150/train.csv", "clinc150/validation.csv"),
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
        self.data, self.work = arguments.data.resolve(), arguments.work.resolve()
        self.parts = arguments.parts or list(choices)
        self.work.mkdir(parents=True, exist_ok=True)

    def release(self, corpus):
        return self.build(corpus, *(self.data / file for file in CORPORA[corpus][:-1]))

    def build(self, name, *arguments, keep_all=True):
        """Default settings, but for --keep-all. A release that is there already is reused."""
        out, started = self.work / name, time.monotonic()
        if not out.exists():
            command = [*REJOINDER, "build", *map(str, arguments), "--out", str(out)]
            command += ["--keep-all"] if keep_all else []
            _, status, usage = os.wait4(subprocess.Popen(command).pid, 0)
            assert status == 0, f"the build of {name} failed"
            self.report(
                f"{name} build",
                seconds=round(time.monotonic() - started),
                cpu_seconds=round(usage.ru_utime + usage.ru_stime),
                peak_gb=usage.ru_maxrss * 1024 / 1e9,
            )
        return out

    def validation(self, corpus):
        return self.data / CORPORA[corpus][-1]

    def conversations(self, corpus):
        """For each validation conversation, the turns of each of its calls."""
        scripts = scripts_of(read_corpus([self.validation(corpus)]))
        return [
            [[Turn(m["role"], m["content"]) for m in call] for call in each] for each in scripts
        ]

    def report(self, name, **figures):
        figures = {k: round(v, 4) if isinstance(v, float) else v for k, v in figures.items()}
        line = json.dumps({"name": name, **figures})
        print(line, flush=True)
        with (self.work / "results.jsonl").open("a") as results:
            print(line, file=results)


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
