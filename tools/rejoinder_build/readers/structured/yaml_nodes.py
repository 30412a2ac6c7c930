"""YAML read as nodes: they keep their lines, and `no` and `007` stay as written."""

import math

import yaml

from rejoinder.errors import InputError
from rejoinder_build.corpus import FileLine
from rejoinder_build.readers.files import InputFile, mend_surrogates

_MOST_GROWTH = 10


class Node:
    """Each way of reading it refuses a node of another shape, by its line."""

    def __init__(self, node: yaml.Node, file_name: str) -> None:
        self._node = node
        self.source = FileLine(file_name, node.start_mark.line + 1)

    def is_text(self) -> bool:
        return isinstance(self._node, yaml.ScalarNode)

    def is_list(self) -> bool:
        return isinstance(self._node, yaml.SequenceNode)

    def plain(self, depth: int) -> object:
        """As JSON would have it. What lies deeper is left out."""
        if self.is_text():
            return self.text()
        if not depth:
            return None
        if self.is_list():
            return [item.plain(depth - 1) for item in self.items("a list")]
        return {key: node.plain(depth - 1) for key, node in self.fields().items()}

    def text(self) -> str:
        if not self.is_text():
            raise InputError(f"{self.source}: expected a message; put quotes around it")
        return mend_surrogates(self._node.value).strip()

    def items(self, expected: str) -> list["Node"]:
        if self._node.value == "":
            return []
        if not isinstance(self._node, yaml.SequenceNode):
            raise InputError(f"{self.source}: expected {expected}")
        return [Node(item, self.source.file) for item in self._node.value]

    def fields(self) -> dict[str, "Node"]:
        """Empty, unless it is a mapping."""
        pairs = self._node.value if isinstance(self._node, yaml.MappingNode) else []
        return {
            key.value: Node(value, self.source.file)
            for key, value in pairs
            if isinstance(key, yaml.ScalarNode)
        }


def _size(node: yaml.Node, known: dict[int, float]) -> float:
    """Its nodes, with each alias counted in full."""
    if isinstance(node, yaml.ScalarNode):
        return 1
    if id(node) not in known:
        known[id(node)] = math.inf  # while it is open, as it may hold itself
        inner = (each[1] if isinstance(each, tuple) else each for each in node.value)
        known[id(node)] = 1 + sum(_size(each, known) for each in inner)
    return known[id(node)]


def read_documents(file: InputFile) -> list[Node]:
    text = file.text()
    try:
        nodes = list(yaml.compose_all(text, yaml.BaseLoader))
        if sum(_size(node, {}) for node in nodes) > _MOST_GROWTH * len(text):
            raise InputError(f"{file.name}: the YAML's aliases repeat too much; write them out")
        return [Node(node, file.name) for node in nodes if node.value]
    except yaml.MarkedYAMLError as error:
        source = FileLine(file.name, error.problem_mark.line + 1 if error.problem_mark else 1)
        raise InputError(f"{source}: not valid YAML ({error.problem})") from error
    except yaml.reader.ReaderError as error:
        source = FileLine(file.name, text.count("\n", 0, error.position) + 1)
        raise InputError(f"{source}: not valid YAML ({error.reason})") from error
    except RecursionError as error:
        raise InputError(f"{file.name}: the YAML is nested too deeply") from error
