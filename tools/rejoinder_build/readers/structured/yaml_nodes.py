"""Reads YAML as nodes, which keep their lines and leave `no` and `007` as written."""

import math

import yaml

from rejoinder.errors import InputError
from rejoinder_build.corpus import FileLine
from rejoinder_build.readers.files import InputFile, mend_surrogates

# Aliases can make a small file stand for a huge one. This many nodes a character are allowed.
_MOST_NODES_A_CHARACTER = 10


class Node:
    """A YAML node. Reading it as a text or a list that it is not gives an error with its line."""

    def __init__(self, node: yaml.Node, file_name: str) -> None:
        self._node = node
        self.source = FileLine(file_name, node.start_mark.line + 1)

    def is_text(self) -> bool:
        return isinstance(self._node, yaml.ScalarNode)

    def is_list(self) -> bool:
        return isinstance(self._node, yaml.SequenceNode)

    def plain(self, depth: int) -> object:
        """The node as dicts, lists and strings. A collection below this depth becomes None."""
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
        """A mapping's nodes by their keys. Any other node has no fields."""
        if not isinstance(self._node, yaml.MappingNode):
            return {}
        fields = {}
        for key, value in self._node.value:
            if isinstance(key, yaml.ScalarNode):
                fields[key.value] = Node(value, self.source.file)
        return fields


def _size(node: yaml.Node, known: dict[int, float]) -> float:
    """The number of nodes in this one, with each alias counted in full."""
    if isinstance(node, yaml.ScalarNode):
        return 1
    if id(node) not in known:
        known[id(node)] = math.inf  # A node that holds itself finds this, and so is too large.
        children = node.value
        if isinstance(node, yaml.MappingNode):
            children = [value for _, value in node.value]
        known[id(node)] = 1 + sum(_size(child, known) for child in children)
    return known[id(node)]


def read_documents(file: InputFile) -> list[Node]:
    text = file.text()
    try:
        nodes = list(yaml.compose_all(text, yaml.BaseLoader))
        if sum(_size(node, {}) for node in nodes) > _MOST_NODES_A_CHARACTER * len(text):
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
