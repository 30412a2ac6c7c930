"""ChatterBot's YAML, read as nodes: they keep their lines, and `no` and `007` stay as written."""

from collections.abc import Iterator

import yaml

from rejoinder.errors import InputError
from rejoinder_build.corpus import Conversation, Source
from rejoinder_build.readers.dialogues import alternating
from rejoinder_build.readers.files import InputFile, mend_surrogates


def read_chatterbot(file: InputFile) -> Iterator[Conversation]:
    def source(node: yaml.Node) -> Source:
        return Source(file.name, node.start_mark.line + 1)

    def items(node: yaml.Node, expected: str) -> list[yaml.Node]:
        if not isinstance(node, yaml.SequenceNode):
            raise InputError(f"{source(node)}: expected {expected}")
        return list(node.value)

    def message(node: yaml.Node) -> tuple[str, Source]:
        if not isinstance(node, yaml.ScalarNode):
            raise InputError(f"{source(node)}: expected a message; put quotes around it")
        return mend_surrogates(node.value), source(node)

    for node in _documents(file):
        if isinstance(node, yaml.MappingNode):
            node = next((value for key, value in node.value if key.value == "conversations"), node)
        for conversation in items(node, "a list under `conversations:`"):
            yield alternating(map(message, items(conversation, "a list of messages")))


def _documents(file: InputFile) -> list[yaml.Node]:
    text = file.text()
    try:
        return [node for node in yaml.compose_all(text, yaml.BaseLoader) if node.value]
    except yaml.MarkedYAMLError as error:
        source = Source(file.name, error.problem_mark.line + 1 if error.problem_mark else 1)
        raise InputError(f"{source}: not valid YAML ({error.problem})") from error
    except yaml.reader.ReaderError as error:
        source = Source(file.name, text.count("\n", 0, error.position) + 1)
        raise InputError(f"{source}: not valid YAML ({error.reason})") from error
    except RecursionError as error:
        raise InputError(f"{file.name}: the YAML is nested too deeply") from error
