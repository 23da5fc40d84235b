"""Headless Chromium on the plugin's page, over the integration tests' real control plane.

With SCREENSHOTS set to a folder, each test leaves its views there, wide and narrow, light and dark.
"""

import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service

from tests.dashboard.page import Page
from tests.integration.conftest import admin, cluster, control_plane, operator  # noqa: F401


@pytest.fixture(scope="session")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    quiet = ["background-networking", "component-update", "sync", "gpu", "quic"]
    for flag in [
        "--headless",
        "--no-first-run",
        "--no-proxy-server",
        *(f"--disable-{each}" for each in quiet),
    ]:
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as driver:
        yield driver


@pytest.fixture
def page(browser, binaries, tmp_path):
    with Page(browser, binaries, tmp_path) as page:
        yield page
        # A lost connection or a refusal is logged too, and some tests ask for those.
        assert [each for each in browser.get_log("browser") if each["source"] != "network"] == []
