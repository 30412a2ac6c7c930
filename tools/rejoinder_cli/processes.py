"""A server or an edge as a child process, for the demos."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager

import httpx

from rejoinder import RejoinderError

_START_SECONDS = 60
_POLL_SECONDS = 0.1


@contextmanager
def service(admin_token: str, wanted_port: int, *arguments: object) -> Iterator[str]:
    """Runs `rejoinder` with these arguments, and gives the service's URL once it is ready.

    It takes any free port if the wanted one is 0 or in use.
    """
    port = free_port(wanted_port)
    url = f"http://127.0.0.1:{port}"
    # The user's own settings are left out, as they may name a real store or server.
    env = {name: value for name, value in os.environ.items() if not name.startswith("REJOINDER_")}
    env["REJOINDER_ADMIN_TOKEN"] = admin_token
    command = [sys.executable, "-m", "rejoinder_cli"]
    command += [str(argument) for argument in (*arguments, "--port", port)]
    with tempfile.TemporaryFile() as log, subprocess.Popen(command, env=env, stderr=log) as process:
        try:
            deadline = time.monotonic() + _START_SECONDS
            while not _is_ready(url):
                if process.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise RejoinderError(f"the {arguments[0]} did not start: {log.read().decode()}")
                time.sleep(_POLL_SECONDS)
            yield url
        finally:
            process.terminate()


def _is_ready(url: str) -> bool:
    try:
        return httpx.get(f"{url}/readyz", trust_env=False).is_success
    except httpx.TransportError:
        return False


def free_port(wanted: int) -> int:
    try:
        with socket.create_server(("127.0.0.1", wanted)) as probe:
            return int(probe.getsockname()[1])
    except OSError:
        return free_port(0)
