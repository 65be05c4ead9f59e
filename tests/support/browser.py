"""A report, mailed to someone who opens it in Chromium."""

import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

INSIDE = ("data:", "blob:")


@contextmanager
def opened(report, folder):
    """Yield the page. It must ask for nothing, raise no error and open no dialog."""
    if not shutil.which("chromium") and not os.environ.get("CI"):
        pytest.skip("needs Chromium")
    address, requests, alarms = shutil.copy(report, folder / "mailed.html").as_uri(), [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        permissions = ["clipboard-read", "clipboard-write"]
        page = browser.new_page(viewport={"width": 1000, "height": 800}, permissions=permissions)
        page.on("request", lambda request: requests.append(request.url))
        page.on("dialog", lambda dialog: alarms.append(dialog.dismiss()))
        page.on("pageerror", alarms.append)
        page.goto(address)
        page.wait_for_selector("body[data-ready]")
        yield page
    assert not alarms and {url for url in requests if not url.startswith(INSIDE)} == {address}


def columns(table):
    """Return the keys under which the CSV has them."""
    return table.locator("th").evaluate_all("all => all.map(th => th.title)")


def column(table, name):
    place = columns(table).index(name) + 1
    return table.locator(f"td:nth-child({place})").all_text_contents()
