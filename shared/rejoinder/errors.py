"""Every error that Rejoinder raises on purpose. Each message names its cause.

RejoinderError
├── InputError        a file, option or request that its author has to fix
├── ReleaseError      a release that is damaged, incomplete or of an unknown format
├── UnavailableError  a service or store that cannot be reached just now
└── ServiceError      a service's refusal, with its HTTP status
"""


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
