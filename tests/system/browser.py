"""Chromium, driven by Playwright through web/browser.mjs."""
import json
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

WEB = Path(__file__).resolve().parents[2] / "web"
PAGES = ["main", "performance", "calls", "code", "communication", "timeline", "cpus", "gpus", "memory", "disks",
         "files", "software", "parameters", "usage", "links", "help"]
PHONE = {"viewport": {"width": 360, "height": 740}, "isMobile": True, "hasTouch": True}

# Effects, which send for data, run after the frame that shows their cause.
SETTLED = """(async () => {
    const start = performance.now();
    const isBusy = () => !document.querySelector("main") || document.querySelector(".loading, [aria-busy=true]");
    for (let calm = 0; calm < 3; calm = isBusy() ? 0 : calm + 1) {
        if (performance.now() > start + 60000) throw new Error("the page is still loading");
        await new Promise(requestAnimationFrame);
    }
})()"""


def served(parscope: Any, *words: object) -> str:
    """Starts `parscope view`, and gives its address."""
    [address] = re.findall(r"http://\S+", parscope.spawn(parscope.command, "view", *words).stdout.readline())
    return str(address)


class Browser:
    """`browser("click", "text=Main")` calls that method of Playwright's page."""

    def __init__(self) -> None:
        chromium = shutil.which("chromium") or shutil.which("chromium-browser")
        assert chromium, "there is no chromium on PATH; scripts/test installs it"
        assert (WEB / "node_modules/playwright-core").is_dir(), "run `npm ci` in web/, as scripts/test does"
        self.process = subprocess.Popen(["node", WEB / "browser.mjs", chromium], stdin=subprocess.PIPE,
                                        stdout=subprocess.PIPE, text=True)

    def __call__(self, method: str, *arguments: object) -> Any:
        assert self.process.stdin and self.process.stdout
        print(json.dumps([method, *arguments]), file=self.process.stdin, flush=True)
        answer = json.loads(self.process.stdout.readline())
        assert "error" not in answer, answer["error"]
        return answer.get("result")

    def open(self, address: str, **options: object) -> None:
        """`script` runs before the page's own. The other options are Playwright's."""
        script = options.pop("script", None)
        self("open", options)
        if script:
            self("addInitScript", script)
        self("goto", address)
        self.settle()

    def go(self, view: str) -> None:
        """To a page and its settings, such as "code?find=solve"."""
        self("evaluate", f"location.hash = {json.dumps(view)}")
        self.settle()

    def settle(self) -> None:
        self("evaluate", SETTLED)

    def all(self, selector: str, of_each: str = "element.textContent") -> Any:
        return self("evaluate", f"[...document.querySelectorAll({json.dumps(selector)})].map(element => {of_each})")

    def rows(self, table: str) -> Any:
        """The exact values of the rows that a table shows, as text."""
        return self.all(f"[data-table='{table}'] tbody tr",
                        "Object.fromEntries([...element.cells].map(cell => [cell.dataset.column, cell.title]))")

    def close(self) -> None:
        self.process.communicate(timeout=60)
