"""The plugin's dashboard, and a browser on it."""

import contextlib
import os
import re
from pathlib import Path

from selenium.webdriver import ActionChains

from tools.common import spawn, wait_for


class Page(contextlib.ExitStack):
    def __init__(self, browser, binaries, folder):
        super().__init__()
        self.browser = browser
        self._plugin = binaries / "kubectl-refit"
        self._log = folder / "dashboard.log"

    def serve(self, *flags):
        self.process = spawn(
            [self._plugin, "dashboard", "--port=0", *flags], self._log, {"no_proxy": "127.0.0.1"}
        )
        self.callback(self.process.wait)
        self.callback(self.process.kill)
        self.callback(self.browser.get, "about:blank")
        printed = wait_for(
            "its address", lambda: re.search(r"(http://\S+/)#token=(\w+)", self._log.read_text())
        )
        self.address, self.origin, self.token = printed[0], printed[1], printed[2]

    def open(self, *flags):
        self.serve(*flags)
        self.resize(1280, 800)
        self.browser.get(self.address)
        self.shows("#summary", "in service")

    def go(self, **choices):
        self.browser.execute_script("location.hash = new URLSearchParams(arguments[0])", choices)

    def resize(self, width, height):
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

    def all(self, selector, member="innerText"):
        script = "return [...document.querySelectorAll(arguments[0])].map((each) => each[arguments[1]])"
        return self.browser.execute_script(script, selector, member)

    def shows(self, selector, text, member="innerText"):
        wait_for(
            f"{text!r} in {selector}", lambda: any(text in each for each in self.all(selector, member)), 90
        )

    def press(self, *keys):
        ActionChains(self.browser).send_keys(*keys).perform()

    def look(self, name):
        """Nothing may be wider than the window."""
        for size, width, height, theme in (("wide", 1280, 800, "light"), ("narrow", 390, 800, "dark")):
            self.resize(width, height)
            features = [{"name": "prefers-color-scheme", "value": theme}]
            self.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
            wait_for(
                f"{name} to fit {width} pixels",
                lambda width=width: self.all("html", "scrollWidth")[0] <= width,
                10,
            )
            if folder := os.environ.get("SCREENSHOTS"):
                self.browser.execute_async_script("setTimeout(arguments[0], 400)")
                self.browser.save_screenshot(str(Path(folder, f"{name}-{size}.png")))
        self.resize(1280, 800)
