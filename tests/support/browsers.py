"""Headless browsers, and what they make of a page on a screen and on paper."""

import io
import shutil
import unicodedata
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright
from pypdf import PdfReader

CHROMIUM = shutil.which("chromium")
PHONE = {"width": 375, "height": 740}

expect.set_options(timeout=20_000)

# The size and place of each label of the network that is in sight, as the screen shows them.
_NETWORK_LABELS = """() => [...document.querySelectorAll(".network text")]
  .filter((text) => text.getBoundingClientRect().width)
  .map((text) => ({
    text: text.textContent, right: text.getBoundingClientRect().right, left: text.getBoundingClientRect().left,
    pixels: parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().a,
  }))"""


@contextmanager
def chromium():
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM) as browser:
        yield browser


@pytest.fixture(scope="package")
def browser():
    if CHROMIUM is None:
        pytest.skip("needs a `chromium` program on PATH")
    with chromium() as running:
        yield running


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        page = context.new_page()
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        yield page
        assert errors == []


def enter(page, field, text):
    page.locator(f"#field-{field}").fill(text)
    page.keyboard.press("Enter")


def load_row(page, name):
    page.fill("#find-row", name)
    page.locator("#rows:not(.is-behind) button", has_text=name).first.click()
    expect(page.locator("#subject")).to_contain_text(name)


def network_labels(page):
    return page.evaluate(_NETWORK_LABELS)


def printed(page):
    """The lines of text on each sheet of A4."""
    sheets = PdfReader(io.BytesIO(page.pdf(format="A4"))).pages
    return [unicodedata.normalize("NFKC", sheet.extract_text()).strip().splitlines() for sheet in sheets]
