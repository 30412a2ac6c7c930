"""Rejoinder's clients, its in-process edge, and the runtime that its services and tools share."""

import os

from rejoinder.api import Message, Reply, RespondResponse
from rejoinder.client import AsyncClient, Client
from rejoinder.edge import AsyncEdge, Edge
from rejoinder.errors import RejoinderError, ServiceError, UnavailableError

__all__ = [
    "AsyncClient",
    "AsyncEdge",
    "Client",
    "Edge",
    "Message",
    "RejoinderError",
    "Reply",
    "RespondResponse",
    "ServiceError",
    "UnavailableError",
]

# Unless this is set before it loads, onnxruntime keeps a device id and reports to its makers.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
