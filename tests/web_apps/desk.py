"""A display of its own, `deskgate serve` on it, and the person who approves."""

import json
import os
import random
import shlex
import subprocess
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")
Json = dict[str, Any]
CHROMIUM = """#!/bin/sh
exec /usr/bin/chromium --disable-background-networking --disable-component-update --disable-sync --disable-quic \\
    --disable-breakpad --disable-gpu --password-store=basic \\
    '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1' "$@"
"""
stack = ExitStack()


class Stuck(Exception):
    """A step could not be taken."""


def eventually(look: Callable[[], T], seconds: float) -> T:
    deadline = time.monotonic() + seconds
    while not (found := look()) and time.monotonic() < deadline:
        time.sleep(0.1)
    return found


def run(*words: str | Path, **options: Any) -> str:
    done = subprocess.run(words, check=False, capture_output=True, text=True, timeout=600, **options)
    if done.returncode:
        raise Stuck(f"{shlex.join(map(str, words))}: {done.stdout[-500:]}{done.stderr[-500:]}")
    return str(done.stdout)


def start(*words: str | Path, **options: Any) -> subprocess.Popen[str]:
    quiet: Json = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    child = subprocess.Popen(words, text=True, **(quiet | options))
    stack.callback(child.wait)
    stack.callback(child.terminate)
    return child


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


class Gate:
    def __init__(self, binary: str, home: Path, config: Json, verbose: bool) -> None:
        self.binary, self.verbose = binary, verbose
        write(home / "config.json", json.dumps(config))
        write(home / ".Xauthority", "")
        write(home / "bin/chromium", CHROMIUM)
        (home / "bin/chromium").chmod(0o755)
        self.env = {"PATH": f"{home}/bin:{os.environ['PATH']}", "LANG": "C.UTF-8", "XDG_SESSION_TYPE": "x11"}
        self.env |= {"HOME": str(home), "XDG_RUNTIME_DIR": str(home), "DESKGATE_HOME": f"{home}/deskgate"}
        self.env |= {"GSETTINGS_BACKEND": "memory", "GIO_USE_VFS": "local", "TERM": "xterm"}
        screen = f"Xvfb :{random.randrange(1000, 50000)} -displayfd 1 -screen 0 1280x930x24 -nolisten tcp -noreset"
        self.env["DISPLAY"] = ":" + self.announced(screen)
        self.env["DBUS_SESSION_BUS_ADDRESS"] = self.announced("dbus-daemon --session --nofork --print-address")
        start("/usr/libexec/at-spi-bus-launcher", "--launch-immediately", "--a11y=1", env=self.env)
        self.announced("openbox --startup 'echo ready'")
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.server = start(binary, "serve", "--config", "config.json", cwd=home, env=self.env, stderr=None, **pipes)
        client = {"name": "trial", "version": "1"}
        self.rpc("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)

    def announced(self, command: str) -> str:
        return next(start(*shlex.split(command), env=self.env, stdout=subprocess.PIPE).stdout or iter("")).strip()

    def rpc(self, method: str, /, **params: object) -> Json:
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        print(json.dumps(message), file=self.server.stdin, flush=True)
        for answer in map(json.loads, self.server.stdout or ()):
            if answer.get("id") == 1:
                return dict(answer["result"])
        raise SystemExit("deskgate has ended")

    def call(self, tool: str, /, **arguments: object) -> Json:
        began = time.monotonic()
        first, *rest = self.rpc("tools/call", name=tool, arguments=arguments)["content"]
        if self.verbose:
            print(f"    {time.monotonic() - began:.1f}s {tool} {json.dumps(arguments)} -> {first['text'][:400]}")
        return {**json.loads(first["text"]), "lines": "\n".join(it.get("text", "") for it in rest).splitlines()}

    def cards(self) -> list[Json]:
        return list(json.loads(run(self.binary, "queue", "--json", env=self.env)))

    def approve(self, card: str) -> None:
        run("script", "-qec", shlex.join([self.binary, "approve", card]), "/dev/null", input="y\n", env=self.env)
