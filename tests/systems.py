"""Black-box checks of a Windows or macOS build: systems.py [--wine] BINARY

Those away from the screen run anywhere. Under Wine, which gets a display of its own, real programs are driven too.
"""

import base64
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

WINE = "--wine" in sys.argv
WINDOWS = WINE or os.name == "nt"
BINARY = Path(sys.argv[-1]).resolve()
DESKGATE = ["wine"] * WINE + [str(BINARY)]
stack = ExitStack()
home = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))).resolve()


def spelt(path):
    return "Z:" + str(path).replace("/", "\\") if WINE else str(path)


def start(*words, **options):
    child = subprocess.Popen(words, cwd=home, encoding="utf-8", **options)
    stack.callback(child.terminate)
    return child


def run(*words):
    return subprocess.run(words, cwd=home, check=False, capture_output=True, encoding="utf-8", timeout=120).stdout


def eventually(what, holds):
    deadline = time.monotonic() + 40
    while not holds():
        assert time.monotonic() < deadline, f"never happened: {what}"
        time.sleep(0.1)


class Gate:
    def __init__(self, name, **config):
        (home / f"{name}.json").write_text(json.dumps({"approval": {"wait": "0s", "alert": "none"}, **config}))
        self.child = start(
            *DESKGATE, "serve", "--config", f"{name}.json", stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        client = {"name": "systems", "version": "1"}
        self.rpc("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)

    def rpc(self, method, /, **params):
        print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}), file=self.child.stdin)
        self.child.stdin.flush()
        return next(it["result"] for it in map(json.loads, self.child.stdout) if it.get("id") == 1)

    def call(self, status, tool, /, **arguments):
        first, *rest = self.rpc("tools/call", name=tool, arguments=arguments)["content"]
        head = json.loads(first["text"])
        assert status in (None, head["status"]), (tool, arguments, head)
        return {**head, "blocks": rest}

    def withdraw(self, parked):
        self.call("withdrawn", "approval_wait", id=parked["id"], withdraw=True)

    def window(self, app):
        return next((it for it in self.call("ok", "windows")["windows"] if it["app"] == app), None)


def files_stay_in_their_root():
    (home / "Work").mkdir()
    gate = Gate("files", files={"roots": ["Work", "state"]})
    gate.call("ok", "file_write", path="笔记/a.txt", content="Zoë")
    edited = gate.call("ok", "file_edit", path=spelt(home / "WORK/笔记/A.TXT"), old_text="ë", new_text="e and Ann")
    assert (home / "Work/笔记/a.txt").read_text("utf-8") == "Zoe and Ann", edited
    for path in ["../files.json", spelt(home / "STATE/deskgate.db"), *[r"\\nas\share\a"] * WINDOWS]:
        gate.call("denied_by_policy", "file_read", path=path)
    for path in ["nul", "a.txt:hidden", ".env."] * WINDOWS:
        gate.call("invalid_arguments", "file_write", path=path, content="x")
    gate.withdraw(gate.call("pending", "file_write", path=".ENV", content="x"))
    gate.withdraw(gate.call("pending", "file_delete", path="笔记"))
    assert (home / "Work/笔记/a.txt").exists()


def a_command_asks_on_windows_and_is_confined_on_macos():
    gate = Gate("shell", files={"roots": ["Work"]}, rules=[{"match": {"tool": "shell_exec"}, "then": "allow"}])
    if WINDOWS:
        parked = gate.call("pending", "shell_exec", command="echo a")
        assert "PowerShell" in parked["message"]
        return gate.withdraw(parked)
    assert gate.call("ok", "shell_exec", command="touch made; touch ../escaped")["sandboxed"]
    assert (home / "Work/made").exists() and not (home / "escaped").exists()


def an_upstream_starts_by_its_command_name():
    (home / "inner.json").write_text("{}")
    script = home / ("inner.cmd" if WINDOWS else "inner")
    script.write_text(("@" if WINDOWS else "#!/bin/sh\n") + f'"{spelt(BINARY)}" serve --config inner.json\n')
    script.chmod(0o755)
    server = {"command": spelt(home / "inner"), "env": {"DESKGATE_HOME": spelt(home / "inner-state")}}
    gate = Gate("gateway", mcp_servers={"inner": server})
    assert gate.call("ok", "mcp_inner_status")["profile"] == "default"
    gate.child.kill()
    if WINE:
        eventually("the upstream ends", lambda: "inner.json" not in run("ps", "-eo", "args"))


def notepad_is_driven_and_nothing_else():
    (home / "note.txt").write_bytes("\ufeff".encode("utf-16-le"))
    blind = {"match": {"app": "notepad", "kind": "unknown"}, "then": "notify"}
    gate = Gate("desktop", apps={"allow": ["notepad.exe"], "hide": ["clock"]}, rules=[blind])
    for program in [["clock"], ["winemine"], ["notepad", "note.txt"]]:
        start("wine", *program)
        time.sleep(2)
    eventually("both are open", lambda: gate.window("winemine") and gate.window("notepad"))
    for title, place in [("Mine", "900,60,-1,-1"), ("Clock", "900,450,300,300"), ("Notepad", "40,40,700,500")]:
        run("wmctrl", "-r", title, "-e", f"0,{place}")
    gate.call("ok", "wait_for", settled=True)
    assert gate.window("clock") is None
    gate.call("ok", "computer", action="focus", app="notepad")
    gate.call("ok", "computer", action="left_click", coordinate=[300, 300])
    text = "The quick (brown) FOX: 25 €, Zoë & 长城!\n\tnext line, and a @ b"
    gate.call("ok", "computer", action="type", text=text)
    gate.call("ok", "computer", action="key", text="ctrl+s")
    eventually("it is saved", lambda: (home / "note.txt").read_text("utf-16") == text)
    picture = gate.call("ok", "screenshot")
    assert (picture["width"], picture["height"]) == (1280, 800)
    (BINARY.parent / "screenshot.png").write_bytes(base64.b64decode(picture["blocks"][0]["data"]))

    left, top, right, bottom = gate.window("winemine")["bounds"]
    gate.call("app_not_allowed", "computer", action="left_click", coordinate=[(left + right) // 2, (top + bottom) // 2])
    gate.call("app_not_allowed", "computer", action="key", text="super+r")
    parked = gate.call("pending", "computer", action="key", text="alt+F4")
    assert "discard" in json.loads(run(*DESKGATE, "queue", "--json"))[0]["kinds"]
    run(*DESKGATE, "deny", parked["id"])
    gate.call("denied_by_person", "approval_wait", id=parked["id"])
    assert gate.window("notepad")

    before = run("wmctrl", "-l").count("Notepad")
    gate.call("ok", "computer", action="launch", app="notepad")
    assert run("wmctrl", "-l").count("Notepad") == before + 1
    # To Wine, whatever comes from the X server is the person's.
    person = start("xdotool", "key", "--delay", "200", "--repeat", "40", "shift")
    time.sleep(1)
    gate.call("human_active", "computer", action="type", text="x")
    person.wait()
    run("xdotool", "key", "ctrl+alt+shift+Escape")
    eventually("it is stopped", lambda: gate.call("ok", "status")["stopped"])
    gate.child.kill()
    eventually("what it launched ends with it", lambda: run("wmctrl", "-l").count("Notepad") == before)


def selftest_passes_but_for_what_wine_lacks():
    report = run(*DESKGATE, "selftest")
    print(report)
    passed = {row.split()[1] for row in report.splitlines() if row.startswith("ok ")}
    assert passed >= {"boundary", "masking", "stop", "scaling", "typing"}


def prepare_wine():
    server = start("Xvfb", "-displayfd", "1", "-screen", "0", "1280x800x24", "-nolisten", "tcp", stdout=subprocess.PIPE)
    os.environ.update(DISPLAY=f":{server.stdout.readline().strip()}", WINEPREFIX=str(BINARY.parent / "wine"))
    os.environ.update(WINEDEBUG="-all", WINEDLLOVERRIDES="mscoree,mshtml=;winemenubuilder.exe=", LANG="C.UTF-8")
    start("openbox", stderr=subprocess.DEVNULL)
    stack.callback(run, "wineserver", "--kill")
    subprocess.run(["wineboot"], check=True, stderr=subprocess.DEVNULL)
    # Wine 8 lacks the library that Rust takes random numbers from.
    library = BINARY.parent / "wine/drive_c/windows/system32/bcryptprimitives.dll"
    if not library.exists():
        (home / "prng.def").write_text("EXPORTS\nProcessPrng = advapi32.SystemFunction036\n")
        run("x86_64-w64-mingw32-gcc", "-shared", "prng.def", "-o", str(library))


with stack:
    os.environ["DESKGATE_HOME"] = spelt(home / "state")
    checks = [files_stay_in_their_root, a_command_asks_on_windows_and_is_confined_on_macos]
    for check in (
        [prepare_wine] * WINE
        + [*checks, an_upstream_starts_by_its_command_name]
        + [selftest_passes_but_for_what_wine_lacks, notepad_is_driven_and_nothing_else] * WINE
    ):
        check()
        print("ok", check.__name__, flush=True)
