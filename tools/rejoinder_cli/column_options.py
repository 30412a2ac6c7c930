"""The options that name unusual columns, for every command that reads an owner's files."""

import inspect
from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from typing import Annotated, Any

from typer import Option

from rejoinder_build.readers import Columns

_HELP_BY_FIELD = {
    "question": "Example questions, in a table of answers.",
    "answer": "Approved answers.",
    "id": "The answers' ids.",
    "conversation": "Which conversation a row of a chat export belongs to.",
    "speaker": "Who wrote a row of a chat export.",
    "text": "What they wrote.",
    "time": "When they wrote it.",
    "private": "True for a note that the customer did not see.",
    "public": "False for such a note.",
    "customer": "Who a conversation's customer is.",
    "metadata": "Return this with replies, and filter by it. Devices can read it.",
    "assistant": "A speaker whose messages are the replies.",
}


def with_column_options(command: Callable[..., None]) -> Callable[..., None]:
    """Replaces a command's `columns: Columns` parameter with an option for each of its fields.

    `inspect.unwrap` gives the command back, for calling it from Python.
    """
    options = {}
    for field in fields(Columns):
        options[field.name] = _option(field.name, is_repeatable=field.default == ())

    @wraps(command)
    def run(**given: Any) -> None:
        chosen: dict[str, Any] = {}
        for field_name, option in options.items():
            value = given.pop(option.name)
            if value:
                chosen[field_name] = tuple(value) if isinstance(value, list) else value
        command(**given, columns=Columns(**chosen))

    # Typer reads a command's options from its signature and its annotations.
    parameters: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(command).parameters.items():
        if name == "columns":
            parameters += options.values()
        else:
            parameters.append(parameter.replace(kind=parameter.KEYWORD_ONLY))
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _option(field: str, is_repeatable: bool) -> inspect.Parameter:
    kind = list[str] if is_repeatable else str
    option = Option(
        metavar="NAME", help=_HELP_BY_FIELD[field], rich_help_panel="Columns with unusual names"
    )
    return inspect.Parameter(
        field if field == "assistant" else f"{field}_column",
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[kind | None, option],
    )
