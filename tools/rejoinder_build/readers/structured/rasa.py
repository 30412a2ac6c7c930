"""A Rasa project, whose questions, answers and the links between them are in different files."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

from rejoinder.errors import InputError
from rejoinder.text.normalising import normalise
from rejoinder_build.corpus import Answer, FileLine, FileSummary

if TYPE_CHECKING:
    from rejoinder_build.readers.structured.yaml_nodes import Node

RASA = "Rasa project file"

# [Leeds](city), [Leeds]{"entity": "city"} and [Leeds][{"entity": "city"}, ...]
_ENTITY = re.compile(r"\[([^][]++)](?:\([^()]*+\)|\{[^{}]*+}|\[\{[^][]*+])")


def is_rasa(document: "Node") -> bool:
    """Canned responses are kept under `responses:` too, but not as named lists of variants."""
    fields = document.fields()
    if not fields.keys().isdisjoint(("nlu", "rules", "stories", "intents", "slots", "forms")):
        return True
    if "responses" not in fields or fields["responses"].is_list():
        return False
    return all(each.is_list() for each in fields["responses"].fields().values())


class RasaProject:
    """Give it every file with `read`. Then `link` gives the answers their examples."""

    def __init__(self) -> None:
        self._examples: defaultdict[str, list[str]] = defaultdict(list)  # by intent
        self._origins: dict[str, tuple[FileSummary, FileLine]] = {}
        self._answers: defaultdict[str, list[Answer]] = defaultdict(list)  # by response name
        self._actions: defaultdict[str, set[str]] = defaultdict(set)  # by intent

    def read(self, document: "Node", summary: FileSummary) -> Iterator[Answer]:
        for key, node in document.fields().items():
            if key == "nlu":
                for item in node.items("a list of intents"):
                    self._read_intent(item, summary)
            elif key in ("rules", "stories"):
                for item in node.items(f"a list of {key}"):
                    self._read_steps(item.fields())
            elif key == "responses":
                for name, variants in node.fields().items():
                    yield from self._read_response(normalise(name), variants, summary)

    def link(self) -> None:
        """An intent is answered by the one response that it leads to, or by that of its name."""
        if self._examples and not self._answers:
            raise InputError(
                f"{next(iter(self._origins.values()))[1]}: Rasa's examples have no answers "
                "without its domain file, which has `responses:`; give that file too"
            )
        for intent, examples in self._examples.items():
            actions = self._actions[intent]
            action = next(iter(actions)) if len(actions) == 1 else ""
            answers = self._answers.get(action) or self._answers.get(f"utter_{intent}")
            summary, source = self._origins[intent]
            if answers:
                summary.counts["questions"] += len(examples)
            else:
                summary.drop("intents with no response", source, intent)
            for answer in answers or ():
                answer.examples += examples

    def _read_intent(self, item: "Node", summary: FileSummary) -> None:
        fields = item.fields()
        if "intent" not in fields or "examples" not in fields:
            summary.drop("synonyms, patterns and look-up tables", item.source)
            return
        intent, examples = normalise(fields["intent"].text()), fields["examples"]
        if examples.is_text():
            lines = (line.strip() for line in examples.text().split("\n"))
            texts = [line[1:].strip() for line in lines if line.startswith("-")]
        else:
            texts = [e.fields().get("text", e).text() for e in examples.items("a list of examples")]
        self._examples[intent] += [_ENTITY.sub(r"\1", text) for text in texts if text]
        self._origins.setdefault(intent, (summary, item.source))

    def _read_steps(self, story: dict[str, "Node"]) -> None:
        """Only how it opens: later steps and conditions depend on what came before."""
        if "steps" in story and "condition" not in story:
            match [step.fields() for step in story["steps"].items("a list of steps")]:
                case [{"intent": intent}, {"action": action}, *_]:
                    self._actions[normalise(intent.text())].add(normalise(action.text()))

    def _read_response(self, name: str, variants: "Node", summary: FileSummary) -> Iterator[Answer]:
        for variant in variants.items("a list of responses, each with `text:`"):
            fields = variant.fields()
            if "condition" in fields:
                summary.drop("responses that have a condition", variant.source, name)
            elif "text" in fields and (text := fields["text"].text()):
                self._answers[name].append(Answer(text, variant.source))
                yield self._answers[name][-1]
            else:
                summary.drop("responses with no text", variant.source, name)
