"""Rejoinder's client, and the runtime that its services and tools share."""

from rejoinder.api import Message, Reply, RespondResponse
from rejoinder.client import AsyncClient, Client
from rejoinder.errors import RejoinderError, ServiceError, UnavailableError

__all__ = [
    "AsyncClient",
    "Client",
    "Message",
    "RejoinderError",
    "Reply",
    "RespondResponse",
    "ServiceError",
    "UnavailableError",
]
