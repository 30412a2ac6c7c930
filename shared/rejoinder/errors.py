"""Every error that Rejoinder raises on purpose. Each message names its cause.

RejoinderError
├── InputError        a file, option or request that its author has to fix
├── ReleaseError      a release that is damaged, incomplete or of an unknown format
├── UnavailableError  a service or store that cannot be reached just now
└── ServiceError      a service's refusal, with its HTTP status
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


class RejoinderError(Exception):
    status = 422  # what a service answers with


class InputError(RejoinderError):
    pass


class ReleaseError(RejoinderError):
    pass


class UnavailableError(RejoinderError):
    status = 503


class ServiceError(RejoinderError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


@contextmanager
def needing(extra: str) -> Iterator[None]:
    """Turns a failed import in its block into an error that says how to install the extra."""
    try:
        yield
    except ModuleNotFoundError as error:
        if sys.platform == "emscripten":  # a browser has no pip
            raise
        raise InputError(
            f"this needs the {extra} extra ({error.name} is missing). "
            f"In the project's folder, run: pip install '.[{extra}]'"
        ) from error
