"""Reads a desk's API, one request at a time, within its rate limit and retrying after faults.

The token is only sent to the address that the owner gave, and it appears in no message.
"""

from collections.abc import Callable, Mapping
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from ipaddress import ip_address
from time import sleep, time
from typing import Any, TypeVar

import httpx

from rejoinder.errors import InputError, ServiceError, UnavailableError

T = TypeVar("T")

# Zendesk and Chatwoot count requests by the minute, so these pauses add up to more than one.
_PAUSES = (1, 2, 4, 8, 16, 32, 60)
_LONGEST_WAIT = 3600  # seconds. If the desk asks for a longer pause, the import stops.
_MOST_REDIRECTS = 5
_MOST_ATTEMPTS = 30  # at one request, where the desk keeps naming a time to try again
_TIMEOUT = httpx.Timeout(120, connect=10)
# What follows the desk's address in the browser, or in its API's docs.
_INNER_PATHS = ("/app/", "/agent/", "/admin/", "/hc/", "/api/")
_ADVICE = {
    401: "the token in REJOINDER_DESK_TOKEN is wrong, has expired, or is for another account",
    403: "the token must be an administrator's, with the right to read",
}


def desk_address(given: str, allow_http: bool) -> httpx.URL:
    """The desk's base URL. No error repeats what was given, since it may have the token in it."""
    try:
        url = httpx.URL(given if "://" in given else f"https://{given}")
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or url.userinfo:
        raise InputError("the desk's address must look like https://desk.example")
    if url.scheme == "http" and not (allow_http or _is_loopback(url.host)):
        raise InputError(
            "over http:// the token and the conversations travel unencrypted; "
            "use https://, or give --allow-http on a network that you trust"
        )
    path = f"{url.path.rstrip('/')}/"
    for inner in _INNER_PATHS:
        if inner in path:
            path = f"{path.partition(inner)[0]}/"
    return url.copy_with(path=path, query=None, fragment=None)


class DeskClient:
    def __init__(
        self, address: httpx.URL, headers: Mapping[str, str], note: Callable[[str], None]
    ) -> None:
        self._address = address
        self._note = note
        self._has_answered = False  # Until it has, a failure more likely means a wrong address.
        self._pause = 0.0  # the seconds to wait before the next request
        self._http = httpx.Client(
            headers={"Accept": "application/json", **headers},
            timeout=_TIMEOUT,
            # A proxy could read the token of a request that is not encrypted.
            trust_env=address.scheme == "https",
        )

    def close(self) -> None:
        self._http.close()

    def get(self, path: str, query: Any, read: Callable[[Any], T]) -> T:
        """Returns what `read` takes from the JSON. It may raise if that has another shape."""
        url = self._address.join(path).copy_with(params=query)
        response = self._following_redirects(url)
        if not response.is_success:
            raise self._refusal(response.status_code, path)
        try:
            return read(response.json())
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise InputError(
                f"{self._address}{path} did not answer as this desk's API does; check the address"
            ) from None

    def _following_redirects(self, url: httpx.URL) -> httpx.Response:
        for _ in range(_MOST_REDIRECTS):
            response = self._with_retries(url)
            if response.next_request is None:
                return response
            url = response.next_request.url
            if (url.scheme, url.netloc) != (self._address.scheme, self._address.netloc):
                raise InputError(
                    f"{self._address} redirects to {url.scheme}://{url.netloc.decode()}, which was "
                    "not sent the token; if that is your desk, give that address"
                )
        raise InputError(f"{self._address} redirects in a circle; check the address")

    def _with_retries(self, url: httpx.URL) -> httpx.Response:
        pauses = iter(_PAUSES)
        for _ in range(_MOST_ATTEMPTS):
            self._wait()
            try:
                response = self._http.get(url)
            except httpx.RequestError as error:
                problem = f"cannot reach {self._address} ({_cause(error)})"
                if not self._has_answered:
                    raise UnavailableError(f"{problem}; check the address") from None
                asked = None
            else:
                self._has_answered = True
                asked = _pause_asked_for(response)
                is_limited = response.status_code == HTTPStatus.TOO_MANY_REQUESTS
                if not (response.is_server_error or is_limited):
                    self._pause = asked or 0
                    return response
                problem = f"{self._address} answers {response.status_code}"
            pause = next(pauses, None) if asked is None else asked
            if pause is None:
                break
            self._pause = pause
        raise UnavailableError(f"{problem}; run this again later, and it goes on from here")

    def _wait(self) -> None:
        seconds = self._pause
        self._pause = 0
        if seconds > _LONGEST_WAIT:
            raise UnavailableError(
                f"{self._address} asks for a pause of {seconds / 60:,.0f} minutes; "
                "run this again after that, and it goes on from here"
            )
        if seconds:
            self._note(f"Waiting {seconds:.0f} s for the desk.")
            sleep(seconds)

    def _refusal(self, status: int, path: str) -> ServiceError:
        """The desk's own message is left out, as it may quote the token."""
        advice = _ADVICE.get(status, "check the address and the account")
        return ServiceError(status, f"{self._address}{path} answers {status}: {advice}")


def _pause_asked_for(response: httpx.Response) -> float | None:
    """The seconds that `Retry-After`, or else Zendesk's rate limit, asks a client to wait."""
    headers = response.headers
    asked = headers.get("retry-after")
    if asked is None and headers.get("ratelimit-remaining") == "0":
        asked = headers.get("ratelimit-reset")
    if asked is None:
        return None
    try:
        if asked.replace(".", "", 1).isdecimal():
            return float(asked)
        until_date = parsedate_to_datetime(asked).timestamp() - time()
        return max(until_date, 0) + 1  # An HTTP date has only whole seconds.
    except (ValueError, OverflowError):
        return None


def _cause(error: httpx.RequestError) -> str:
    """Only a failure to connect is described, since a protocol error may quote the token."""
    return str(error) if isinstance(error, httpx.ConnectError) else type(error).__name__


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
