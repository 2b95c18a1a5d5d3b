"""Firefox, driven by its own protocol, Marionette: messages of JSON, each after its length and a colon."""
import json
import shutil
import socket
import subprocess
from pathlib import Path
from typing import Any

from browser import Browser
from runs import eventually

# It is to ask nothing of any other machine.
PREFERENCES = {"marionette.port": 0, "network.dns.disabled": True, "network.captive-portal-service.enabled": False,
               "network.connectivity-service.enabled": False, "network.trr.mode": 5, "dom.push.enabled": False,
               "browser.region.network.url": "", "browser.startup.page": 0, "browser.newtabpage.enabled": False}

NOTE_FAULTS = """window.faults = [];
    addEventListener("error", (event) => faults.push(event.message));
    addEventListener("unhandledrejection", (event) => faults.push(String(event.reason)));"""


class Firefox(Browser):
    """Of Playwright's methods it has `evaluate`, `click`, `fill` and `faults`."""

    def __init__(self, profile: Path) -> None:
        program = shutil.which("firefox-esr") or shutil.which("firefox")
        assert program, "there is no firefox-esr on PATH; scripts/test installs it"
        (profile / "user.js").write_text("".join(
            f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in PREFERENCES.items()))
        self.process = subprocess.Popen([program, "--headless", "--marionette", "--no-remote", "--profile", profile],
                                        env={"HOME": str(profile), "PATH": "/usr/bin:/bin"}, text=True,
                                        stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        port = profile / "MarionetteActivePort"
        try:
            eventually(lambda: port.exists() and port.read_text(), 90)
            self.stream = socket.create_connection(("127.0.0.1", int(port.read_text())), 90).makefile("rwb")
            self.receive()
            self.command("NewSession")
            self.command("SetTimeouts", implicit=30_000)  # an element is waited for, as Playwright does
            self.command("SetWindowRect", width=1360, height=900)
        except BaseException:
            self.close()
            raise

    def receive(self) -> Any:
        length = b""
        while (digit := self.stream.read(1)) != b":":
            assert digit, "Firefox has gone"
            length += digit
        return json.loads(self.stream.read(int(length)))

    def command(self, name: str, **arguments: object) -> Any:
        message = json.dumps([0, 0, f"WebDriver:{name}", arguments]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self.receive()
        assert not error, error
        return result.get("value") if result else None

    def __call__(self, method: str, *arguments: object) -> Any:
        if method in ("evaluate", "faults"):
            return self.command("ExecuteScript", script=f"return {arguments[0] if arguments else 'window.faults'}")
        [element] = self.command("FindElement", using="css selector", value=arguments[0]).values()
        if method == "fill":
            return self.command("ElementSendKeys", id=element, text=arguments[1])
        assert method == "click", method
        return self.command("ElementClick", id=element)

    def open(self, address: str, **options: object) -> None:
        def has_settled() -> bool:
            """Firefox may return from a navigation before it has moved the page to another process."""
            try:
                if self.command("GetCurrentURL").partition("#")[0] != address.partition("#")[0]:
                    self.command("Navigate", url=address)
                self.command("ExecuteScript", script=NOTE_FAULTS)
                self.settle()
                return self.command("GetCurrentURL").partition("#")[0] == address.partition("#")[0]
            except AssertionError as error:
                if "unloaded" not in str(error):
                    raise
                return False

        self.command("Navigate", url=address)
        eventually(has_settled, 90)

    def close(self) -> None:
        self.process.terminate()
        self.process.wait(60)
