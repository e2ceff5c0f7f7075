import shutil

import pytest

from owleye import OwlEye, synthetic
from owleye.report import write_report

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="session")
def graph():
    return synthetic.generate(300, features="vectors", width=6, rate=0.1, seed=1).graph


@pytest.fixture(scope="session")
def detector():
    return OwlEye.load()


@pytest.fixture(scope="session")
def paper_detector(graph):
    return OwlEye("paper", width=8, patterns=100, steps=1).fit(graph)


@pytest.fixture(scope="session")
def analysis(detector, graph):
    return detector.analyse(graph)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        yield browser
        browser.close()


@pytest.fixture(scope="module")
def context(browser):
    return browser.new_context(viewport={"width": 1400, "height": 900}, offline=True)


@pytest.fixture
def open_report(context, tmp_path):
    """Write a report and open it. The test fails if the page logs anything or asks for another file."""
    page, complaints, path = context.new_page(), [], tmp_path / "report.html"
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(str(error)))
    page.on("request", lambda request: request.url == path.as_uri() or complaints.append(request.url))

    def opened(analysis, **options):
        write_report(analysis, path, **options)
        page.goto(path.as_uri())
        page.wait_for_selector("#detail h2")
        return page

    yield opened
    page.close()
    assert complaints == []
