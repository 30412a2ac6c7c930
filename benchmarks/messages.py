"""How much of an FAQ's accuracy is left when its questions come as people write them.

`clean` is the share of questions whose first suggestion is right. Each form is that share again,
as a ratio to `clean`. The wrappings are model-written, and none is used in training.
"""

import csv
import random
import string
import time

from benchmarks.common import Bench
from rejoinder.local import LocalRelease
from rejoinder.retrieval.call import Request
from rejoinder.text.messages import Turn

WRAPPINGS = {
    "footer": [
        "{}\n\nSent from my Samsung Galaxy smartphone.",
        "{}\n--\nNoor Haddad | Account Manager\nwww.example.com",
        "{}\n\nThis message is confidential, and meant only for its intended recipient.",
        "{}\n\nTyped with my thumbs, so forgive the brevity",
    ],
    "letter": [
        "Good afternoon,\n\nI trust your week is going smoothly. {}\n\nBest wishes,\nImre Vass",
        "Hey guys! Sorry to be a pain.\n{}\nThanks a bunch!\nLiv",
        "To whom it may concern,\n\n{}\n\nI await your reply.\n\nYours sincerely,\nDr A. Osei",
        "<p>Hello,</p><p>{}</p><p>Cheers,<br>Kit</p>",
    ],
    "quoted": [
        "{}\n\nLe 4 mars 2025 à 10:01, Aide <aide@example.com> a écrit :\n> {other}",
        "{}\n\nFrom: Help <help@example.com>\nDate: Tuesday\nSubject: Re: hello\n\n{other}",
        "> {other}\n\n{}",
    ],
}
NUDGES = ["hello?", "??", "any update?", "thank you!", "are you still there", "pls help"]
LONG_CHARACTERS = 32_000


def mistyped(text, rng):
    """One word has a letter lost, doubled, replaced, or swapped with the next."""
    parts = text.split()
    if places := [n for n, part in enumerate(parts) if len(part) >= 4 and part.isalpha()]:
        word = parts[place := rng.choice(places)]
        at = rng.randrange(len(word) - 1)
        one, two, stray = word[at], word[at + 1], rng.choice(string.ascii_lowercase)
        slip = rng.choice([two, one + one + two, stray + two, two + one])
        parts[place] = word[:at] + slip + word[at + 2 :]
    return " ".join(parts)


def forms(question, other, rng):
    """The user's consecutive messages, for each form."""
    parts = question.split()
    cut = rng.randrange(len(parts)) + 1
    return {
        "clean": [question],
        "typo": [mistyped(question, rng)],
        "split": [*filter(None, [" ".join(parts[:cut]), " ".join(parts[cut:])])],
        "nudge": [question, rng.choice(NUDGES)],
        "new_question": [other, question],
        **{k: [rng.choice(each).format(question, other=other)] for k, each in WRAPPINGS.items()},
    }


def measure(release, rows):
    def first(*texts):
        found = release.respond(Request([Turn("user", text) for text in texts])).suggestions
        return found[0].reply.text if found else None

    rng, right = random.Random(0), {}
    inside = [(question, answer) for question, answer in rows if answer]
    for question, answer in inside:
        for form, texts in forms(question, rng.choice(inside)[0], rng).items():
            right[form] = right.get(form, 0) + (first(*texts) == answer)
    figures = {form: count / right["clean"] for form, count in right.items()}
    figures["clean"] = right["clean"] / len(inside)
    if outside := [question for question, answer in rows if not answer]:
        figures["refused"] = sum(not first(each) for each in outside) / len(outside)
        typed = [mistyped(each, rng) for each in outside]
        figures["refused_typo"] = sum(not first(each) for each in typed) / len(outside)

    long = ". ".join(mistyped(question, rng) for question, _ in rows)[:LONG_CHARACTERS]
    started = time.process_time()
    first(long)
    return figures | {"long_message_ms": 1000 * (time.process_time() - started)}


if __name__ == "__main__":
    bench = Bench(__doc__, ["clinc150", "banking77"])
    for corpus in bench.parts:
        with bench.validation(corpus).open(newline="") as file:
            rows = [(row["question"], row["answer"]) for row in csv.DictReader(file)]
        bench.report(f"{corpus} as written", **measure(LocalRelease(bench.release(corpus)), rows))
