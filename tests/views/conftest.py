"""A browser, and a tab in it that fails a test on any message or request."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from neura.views.html import page


@pytest.fixture(scope="package")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a page from a file. It may log nothing, and ask for nothing else."""
    tab, file, noise = browser.new_page(), tmp_path / "report.html", []
    tab.set_default_timeout(20_000)
    tab.on("console", lambda message: noise.append(message.text))
    tab.on("pageerror", lambda error: noise.append(str(error)))
    tab.on("request", lambda request: request.url == file.as_uri() or noise.append(request.url))

    def opened(scene):
        file.write_text(scene if isinstance(scene, str) else page(scene), encoding="utf-8")
        tab.goto(file.as_uri())
        if tab.locator("#timeline").count():
            tab.wait_for_selector(".span")  # It is drawn once it knows its width.
        return tab

    yield opened
    tab.close()
    assert noise == []
