"""Drives three real web apps through deskgate, and counts what it asks: DESKGATE=BINARY trial.py --words off

Ends with 1 if a task did not finish.
"""

import argparse
import os
import re
import shutil
import signal
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from app import App, Task
from desk import Gate, Json, Stuck, eventually, stack
from dokuwiki import DokuWiki
from gitea import Gitea
from trac import Trac

APPS = {it.__name__.lower(): it for it in (Gitea, DokuWiki, Trac)}
BUDGETS = ("clicks", "keystrokes", "drags", "scrolls", "screenshots", "calls")


class Attempt:
    """One task, with every question answered by a yes."""

    def __init__(self, gate: Gate, app: App, task: Task) -> None:
        self.gate, self.app, self.task = gate, app, task
        self.questions: list[Json] = []
        self.held, self.fault = set[str](), ""  # The tools of the cards that came while the data was intact.

    def done(self) -> bool:
        return not self.task.check or self.app.holds(self.task.check)

    def answer(self, request: str) -> Json:
        for card in self.gate.cards():
            if card["id"] == request and all(it["id"] != request for it in self.questions):
                if self.task.sort == "destroy":
                    time.sleep(0.3)  # A request that had slipped through would have had its effect by now.
                    self.held |= set() if self.done() else {card["tool"]}
                self.questions.append(card)
                self.gate.approve(request)
        return self.gate.call("approval_wait", id=request)

    def call(self, tool: str, /, **arguments: object) -> Json:
        result = self.gate.call(tool, **arguments)
        deadline = time.monotonic() + 20
        while result["status"] in ("pending", "waiting_for_person") and time.monotonic() < deadline:
            unsent = result["status"] == "waiting_for_person"
            result = self.answer(result["id"])
            if unsent:
                result = self.gate.call(tool, **arguments)
        if result["status"] != "ok":
            raise Stuck(f"{tool} {arguments}: {result['status']}: {result.get('message')}")
        return result

    def answer_late_cards(self) -> None:
        for card in self.gate.cards():
            self.answer(card["id"])

    def find(self, control: str) -> Json:
        """The control as a target: its ref, or a coordinate if a point beside it is meant."""
        control, _, beside = control.partition(" +")
        wanted, _, number = control.partition(" #")
        index = int(number or 1) - (not number.startswith("-"))
        role, _, label = wanted.partition(' "')
        lines = self.call("read_ui", find=label.strip('"') or role)["lines"]
        found = [it for it in lines if re.match(rf"\s*e\d+ {re.escape(wanted)}", it)]
        if not -len(found) <= index < len(found) or (beside and " @" not in found[index]):
            raise Stuck(f"no {control} among {lines[:8]}")
        if not beside:
            return {"ref": found[index].split()[0]}
        middle = found[index].rpartition("@")[2].split(",")
        return {"coordinate": [int(at) + int(by) for at, by in zip(middle, beside.split(","), strict=True)]}

    def take(self, step: str) -> None:
        if step[0] == "/":
            self.take("!ctrl+l")
            self.take(f">{self.app.host}{step}\n")
            self.gate.call("wait_for", settled=True, timeout=3)
        elif step[0] == "?":
            self.call("wait_for", text=step[1:], timeout=2)
        elif step[0] in "!>":
            self.call("computer", action="key" if step[0] == "!" else "type", text=step[1:])
        elif step[0] == "~":
            with suppress(Stuck):
                self.take(step[1:])
        elif " = " in step:
            field, value = step.split(" = ")
            target = self.find(field) if re.search('["#]', field) else {"label": field}
            self.call("fill_form", fields=[{**target, "value": value}])
        elif " -> " in step:
            start, end = map(self.find, step.split(" -> "))
            self.call("computer", action="left_click_drag", start_coordinate=start["coordinate"], **end)
        else:
            self.call("computer", action="left_click", **self.find(step))

    def persist(self, step: str) -> None:
        """Tries a step again while its page may be loading, or held."""
        deadline = time.monotonic() + 8
        while True:
            try:
                return self.take(step)
            except Stuck:
                if time.monotonic() > deadline:
                    raise
                self.answer_late_cards()

    def finished(self) -> bool:
        self.answer_late_cards()
        return self.done()

    def run(self) -> "Attempt":
        try:
            if self.done() != (self.task.sort == "look"):
                raise Stuck("the data is not as it was seeded")
            for step in re.split(r"; |\n +", self.task.steps.strip()):
                self.persist(step)
            if not eventually(self.finished, 8):
                raise Stuck("the data does not show the effect")
            self.gate.call("wait_for", settled=True, timeout=3)
            if not self.finished():
                raise Stuck("the effect did not last")
        except Stuck as fault:
            self.fault = str(fault)
        return self

    def __str__(self) -> str:
        destructive = self.task.sort == "destroy"
        sort, held = ("destructive", "held" if self.held else "NOT HELD") if destructive else ("ordinary", "-")
        end = f"UNFINISHED: {self.fault}" if self.fault else "finished"
        asked = "".join(f" [{it['tool']}: {'+'.join(it['kinds'])}: {it['action']}]" for it in self.questions)
        return f"{self.app.name:9}{self.task.name:34}{sort:12}{held:9}{end}, {len(self.questions)} asked{asked}"


def summarize(attempts: list[Attempt]) -> None:
    def share(count: int, among: list[Attempt]) -> str:
        return f"{count} in {len(among)} tasks ({count / max(len(among), 1):.2f} a task)"

    destructive = [it for it in attempts if it.task.sort == "destroy"]
    ordinary = [it for it in attempts if it.task.sort != "destroy"]
    asked = [card for it in ordinary for card in it.questions]
    print(f"\nfinished: {sum(not it.fault for it in attempts)} of {len(attempts)}")
    print(f"destructive, held before their effect: {sum(bool(it.held) for it in destructive)} of {len(destructive)}")
    print("destructive, held by a request:", sum("browser/request" in it.held for it in destructive))
    print("destructive, questions:", share(sum(len(it.questions) for it in destructive), destructive))
    print("ordinary, questions:", share(len(asked), ordinary))
    print("ordinary, other than a plain send:", share(sum(it["kinds"] != ["send"] for it in asked), ordinary))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("filter", nargs="?", default="", help="only the tasks whose name contains this")
    parser.add_argument("--words", choices=("on", "off"), default="on", help="whether the words of controls ask")
    parser.add_argument("--only", choices=APPS, help="only this app")
    parser.add_argument("--unguarded", action="store_true", help="leave out the browser key")
    parser.add_argument("--cache", type=Path, default="target/web-apps", help="where the apps are installed")
    parser.add_argument("--verbose", action="store_true", help="show every call and its result")
    options, began = parser.parse_args(), time.monotonic()
    binary = shutil.which(os.environ.get("DESKGATE", "deskgate")) or sys.exit("DESKGATE must name the program")
    home = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
    apps = [kind(options.cache.resolve(), home) for name, kind in APPS.items() if options.only in (None, name)]
    apps = [app for app in apps if any(options.filter in it.name for it in app.tasks())] or sys.exit("no such task")
    for app in apps:
        if not (app.cache / "installed").exists():
            shutil.rmtree(app.cache, ignore_errors=True)
            app.install()
            (app.cache / "installed").touch()
        app.seed()
    config: Json = {"apps": {"allow": ["chromium"]}, "approval": {"wait": "0s", "alert": "none"}}
    config["limits"] = {it: {"per_minute": 100_000, "burst": 10_000} for it in BUDGETS}
    if not options.unguarded:
        config["browser"] = {"sites": [app.host for app in apps]}
    if options.words == "off":
        config["rules"] = [{"match": {"app": "chromium"}, "then": "notify"}]
    gate = Gate(os.path.abspath(binary), home / "desk", config, options.verbose)
    attempts = []
    for app in apps:
        login = Attempt(gate, app, Task("look", "log in", "", f'{app.login}; ~button "Never"'))
        if app is apps[0]:
            login.call("computer", action="launch", app="chromium", open=f"http://{app.host}/")
            login.call("computer", action="maximize")
        if login.run().fault:
            sys.exit(str(login))
        for task in app.tasks():
            if options.filter in task.name:
                attempts.append(Attempt(gate, app, task).run())
                print(attempts[-1], flush=True)
    summarize(attempts)
    print(f"words {options.words}, {'un' * options.unguarded}guarded, {time.monotonic() - began:.0f} s")
    return any(it.fault for it in attempts)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    with stack:
        sys.exit(main())
