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
    """Whether it has Rasa's keys. Its `responses:`, unlike canned ones, are named lists."""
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
        """Gives an intent's examples to the one response that it leads to.

        Failing that, they go to the response that is named `utter_` and the intent.
        """
        if self._examples and not self._answers:
            _, source = next(iter(self._origins.values()))
            raise InputError(
                f"{source}: Rasa's examples have no answers "
                "without its domain file, which has `responses:`; give that file too"
            )
        for intent, examples in self._examples.items():
            actions = self._actions[intent]
            action = next(iter(actions)) if len(actions) == 1 else ""
            answers = self._answers.get(action) or self._answers.get(f"utter_{intent}")
            summary, source = self._origins[intent]
            if not answers:
                summary.drop("intents with no response", source, intent)
                continue
            summary.counts["questions"] += len(examples)
            for answer in answers:
                answer.examples += examples

    def _read_intent(self, item: "Node", summary: FileSummary) -> None:
        fields = item.fields()
        if "intent" not in fields or "examples" not in fields:
            summary.drop("synonyms, patterns and look-up tables", item.source)
            return
        intent = normalise(fields["intent"].text())
        texts = _example_texts(fields["examples"])
        self._examples[intent] += [_ENTITY.sub(r"\1", text) for text in texts if text]
        self._origins.setdefault(intent, (summary, item.source))

    def _read_steps(self, story: dict[str, "Node"]) -> None:
        """Notes the story's first intent and action. Later steps depend on what came before."""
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
                answer = Answer(text, variant.source)
                self._answers[name].append(answer)
                yield answer
            else:
                summary.drop("responses with no text", variant.source, name)


def _example_texts(examples: "Node") -> list[str]:
    """Examples are a block of lines that start with a dash, or a list of texts or of objects."""
    if examples.is_text():
        lines = [line.strip() for line in examples.text().split("\n")]
        return [line.removeprefix("-").strip() for line in lines if line.startswith("-")]
    items = examples.items("a list of examples")
    return [item.fields().get("text", item).text() for item in items]
