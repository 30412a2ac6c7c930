"""Wording that the readers' error messages share."""

from rejoinder.errors import InputError
from rejoinder_build.corpus import FileLine

_QUOTED_CHARACTERS = 40
_QUOTED_HEADER_CHARACTERS = 80


def quoted(text: str) -> str:
    """The start of a file's text in quotes. A cell can be far too long to show whole."""
    return repr(text[:_QUOTED_CHARACTERS])


def unknown_visibility(name: str, value: str, source: FileLine, remedy: str) -> InputError:
    """A guess could offer a private note to a customer, so such a value stops the build."""
    return InputError(
        f"{source}: cannot tell whether the customer sees a message that has {quoted(value)} in "
        f"{name[:_QUOTED_HEADER_CHARACTERS]!r}; {remedy}"
    )
