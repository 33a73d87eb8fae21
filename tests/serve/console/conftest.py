import contextlib

import pytest

from tests.support import program
from tests.support.console import serving
from tests.support.desk import Desk

_QUIET = "--disable-gpu --disable-quic --disable-background-networking --disable-component-update --disable-sync"


@pytest.fixture
def desk():
    return Desk()


@pytest.fixture
def console(desk):
    with serving(desk) as served:
        yield served


@pytest.fixture
def team(desk):
    with serving(desk, local=False) as served:
        yield served


# No wider than a module: Playwright keeps an event loop running in this thread, where async tests need their own.
@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=_QUIET.split())


@contextlib.contextmanager
def _watched_page(browser, **options):
    """Fails the test if a script throws, or if the content security policy has to step in."""
    faults = []
    with browser.new_context(**options) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        yield page
    assert faults == []


@pytest.fixture
def page(browser):
    with _watched_page(browser) as page:
        yield page


@pytest.fixture
def phone(browser):
    with _watched_page(browser, viewport={"width": 390, "height": 844}, has_touch=True, is_mobile=True) as page:
        yield page
