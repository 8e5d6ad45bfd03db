import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=60_000)


@pytest.fixture(scope="package")
def browser():
    with sync_playwright() as playwright:
        installed = map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))
        path = os.environ.get("CHROMIUM") or next(filter(None, installed), playwright.chromium.executable_path)
        if not Path(path).exists():
            pytest.skip("Chromium is not installed: put it on PATH, or name it in CHROMIUM")
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser):
    """A page that fails its test on a script error, or a request to anywhere but this machine."""
    context = browser.new_context(viewport={"width": 1280, "height": 800}, has_touch=True)
    context.set_default_timeout(60_000)
    page, faults = context.new_page(), []
    page.on("pageerror", faults.append)
    page.on("request", lambda sent: "//127.0.0.1:" in sent.url or faults.append(sent.url))
    yield page
    context.close()
    assert not faults


@pytest.fixture
def site(page, serve, project):
    """The page, showing its first image."""
    site = serve("serve", "-p", project.folder)
    page.goto(site.url)
    page.wait_for_selector(".frame img")
    return site
