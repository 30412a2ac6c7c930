"""Blobs and feedback in the browser's storage, through `StoredFolder` in worker.js."""

import asyncio
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from pyodide.ffi import JsException, to_js

from rejoinder.sync.host import Folder
from rejoinder.sync.report_queue import Report, ReportQueue


class BrowserFolder:
    def __init__(self, stored: Any) -> None:
        self._stored = stored
        # Touching writes a value anew, and would bring back one that is deleted meanwhile.
        self._changing = asyncio.Lock()

    async def sizes(self) -> dict[str, int]:
        return dict((await _result_of(self._stored.sizes())).to_py())

    async def has(self, name: str) -> bool:
        return bool(await _result_of(self._stored.has(name)))

    async def read(self, name: str, limit: int = -1) -> bytes:
        stored = await _result_of(self._stored.read(name))
        if stored is None:
            raise FileNotFoundError(name)
        data: bytes = stored.to_bytes()
        return data

    async def write(self, name: str, data: bytes) -> None:
        async with self._changing:
            await _result_of(self._stored.write(name, to_js(data)))

    async def touch(self, name: str) -> None:
        async with self._changing:
            await _result_of(self._stored.touch(name))

    async def delete(self, name: str) -> None:
        async with self._changing:
            await _result_of(self._stored.delete(name))


async def _result_of(promise: Any) -> Any:
    try:
        return await promise
    except JsException as error:
        state = "full" if error.name == "QuotaExceededError" else "blocked"
        raise OSError(f"the browser's storage is {state}") from error


class StoredReports(ReportQueue):
    """A queue in RAM, with a copy of each report in a folder that every tab shares."""

    def __init__(self, folder: Folder) -> None:
        super().__init__()
        self._folder = folder
        self._unstored: deque[Report] = deque()
        self._counted: list[Report] = []

    def put(self, reports: Iterable[Report]) -> None:
        reports = list(reports)
        super().put(reports)
        self._unstored += reports

    def drop_through(self, sender: str, number: int) -> None:
        counted = [report for report in self.reports_of(sender) if report.number <= number]
        super().drop_through(sender, number)
        self._counted += counted
        dropped = set(counted)
        self._unstored = deque(report for report in self._unstored if report not in dropped)

    async def load(self) -> None:
        """Reads the reports that other tabs and earlier visits have left."""
        reports = []
        for name in await self._folder.sizes():
            sender, _, number = name.partition(".")
            with suppress(FileNotFoundError):  # another tab has delivered it meanwhile
                reports.append(Report(sender, int(number), await self._folder.read(name)))
        super().put(reports)

    async def store(self) -> None:
        """Brings the folder up to date. Reports go in order, as the server skips any gap."""
        while self._counted:
            await self._folder.delete(_name_of(self._counted.pop()))
        while self._unstored:
            report = self._unstored[0]
            await self._folder.write(_name_of(report), report.counts)
            self._unstored.popleft()


def _name_of(report: Report) -> str:
    return f"{report.sender}.{report.number}"
