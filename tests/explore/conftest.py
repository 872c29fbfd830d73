"""One real `covary explore`, and one real browser, for all the tests of the page."""

import os
import shutil
import signal
import subprocess
import sys

import pytest

BROWSERS = ("chromium", "chromium-browser", "google-chrome")


@pytest.fixture(scope="package")
def address(tmp_path_factory):
    pytest.importorskip("uvicorn", reason="the explorer needs the extra 'explore'")
    data = tmp_path_factory.mktemp("explore") / "start.csv"
    data.write_text("a;b\n1,5;2\n2,5;3\n")
    options = ["--no-browser", "--port", "0", "--max-upload", "1"]
    command = [sys.executable, "-m", "covary", "explore", str(data), *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip().removesuffix("#file")
        finally:
            server.send_signal(signal.SIGTERM)


@pytest.fixture(scope="package")
def browser():
    found = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, BROWSERS)), None)
    if not found:
        pytest.skip("The page's tests need Chromium: put it on the PATH, or name it in $CHROMIUM.")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found, args=["--disable-gpu"])


@pytest.fixture
def page(browser, address):
    """It must raise no error of its own, and fetch nothing from anywhere else."""
    page, errors, fetched = browser.new_page(base_url=address), [], []
    page.set_default_timeout(120_000)  # the first fit may have loops to compile
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: fetched.append(request.url))
    yield page
    page.close()
    assert not errors
    assert all(url.startswith((address, "data:", "blob:", "file:")) for url in fetched)
