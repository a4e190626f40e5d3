"""Headless Chromium, for tests of report.html."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
_QUIET = (
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    *("--disable-gpu", "--disable-quic", "--no-first-run"),
)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=list(_QUIET))
        try:
            yield browser
        finally:
            browser.close()


def wait_for_pairs(page):
    page.wait_for_selector("#pair-list:not([hidden]) #pair-table:not([aria-busy])")


def smallest_points(page, selector):
    """The size of the smallest text in these elements, as it comes out."""
    sizes = """all => all.filter((one) => one.checkVisibility() && one.innerText?.trim())
        .map((one) => parseFloat(getComputedStyle(one).fontSize) * one.currentCSSZoom)"""
    return round(
        min(page.locator(f":is({selector}), :is({selector}) *").evaluate_all(sizes)) * 0.75, 2
    )
