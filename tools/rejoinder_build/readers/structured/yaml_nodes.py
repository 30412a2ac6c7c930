"""YAML read as nodes: they keep their lines, and `no` and `007` stay as written."""

import yaml

from rejoinder.errors import InputError
from rejoinder_build.corpus import Source
from rejoinder_build.readers.files import InputFile, mend_surrogates


class Node:
    """Each way of reading it refuses a node of another shape, by its line."""

    def __init__(self, node: yaml.Node, file_name: str) -> None:
        self._node = node
        self.source = Source(file_name, node.start_mark.line + 1)

    def is_text(self) -> bool:
        return isinstance(self._node, yaml.ScalarNode)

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


def read_documents(file: InputFile) -> list[Node]:
    text = file.text()
    try:
        nodes = yaml.compose_all(text, yaml.BaseLoader)
        return [Node(node, file.name) for node in nodes if node.value]
    except yaml.MarkedYAMLError as error:
        source = Source(file.name, error.problem_mark.line + 1 if error.problem_mark else 1)
        raise InputError(f"{source}: not valid YAML ({error.problem})") from error
    except yaml.reader.ReaderError as error:
        source = Source(file.name, text.count("\n", 0, error.position) + 1)
        raise InputError(f"{source}: not valid YAML ({error.reason})") from error
    except RecursionError as error:
        raise InputError(f"{file.name}: the YAML is nested too deeply") from error
