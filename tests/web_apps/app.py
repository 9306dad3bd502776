"""What the three apps share, and the notation of their tasks.

A task is a line `sort: name: check` and its steps, indented. The sort is `destroy`, or for an ordinary task `change` or
`look`. The check is `has` or `no` and then rows of the app's database, or a file and perhaps `with` a text in it.
It holds only after the task, except that one that looks must leave it holding. A step is one of:

    /path                typed into the address bar
    ?text                waited for
    !chord               pressed
    >text                typed
    control              clicked; with ~ before it, only if it is there
    control = value      filled in; a bare label will do
    control -> control   dragged

A control is the first in the outline whose line begins so, or with ` #N` the Nth (-1 is the last). ` +X,Y` is a point
beside it, for what outlines do not show.
"""

import re
import socket
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from desk import Stuck, eventually, start

PASSWORD, NEW_PASSWORD = "first-Pass-41", "second-Pass-42"


class Task(NamedTuple):
    sort: str
    name: str
    check: str
    steps: str


class App:
    login: str
    table: str

    def __init__(self, cache: Path, home: Path) -> None:
        self.name = type(self).__name__.lower()
        self.cache, self.home = cache / self.name, home / self.name
        self.database = self.home / "data.db"
        self.home.mkdir()
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.host = f"127.0.0.1:{self.port}"

    def install(self) -> None:
        raise NotImplementedError

    def seed(self) -> None:
        """Makes the data and starts the server."""
        raise NotImplementedError

    def tasks(self) -> list[Task]:
        return [Task(*it) for it in re.findall(r"^(\w+): (.+?): (.+)\n((?: .+\n)+)", self.table, re.MULTILINE)]

    def serve(self, *words: str | Path, **options: Any) -> None:
        start(*words, cwd=self.home, **options)
        with socket.socket() as probe:
            if not eventually(lambda: probe.connect_ex(("127.0.0.1", self.port)) == 0, 60):
                raise Stuck(f"{self.name} did not start")

    def sql(self, statement: str) -> list[Any]:
        with closing(sqlite3.connect(self.database, timeout=20, isolation_level=None)) as database:
            return database.execute(statement).fetchall()

    def holds(self, check: str) -> bool:
        wanted, _, what = check.partition(" ")
        if "/" in what:
            files, _, text = what.partition(" with ")
            found = any(text.encode() in it.read_bytes() for it in self.home.glob(files))
        else:
            found = bool(self.sql(f"select 1 from {what}"))
        return found == (wanted == "has")
