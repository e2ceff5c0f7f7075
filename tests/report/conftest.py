import os
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from owleye import OwlEye, read_graph, synthetic
from owleye.report import write_report
from owleye.synthetic.bank import bank, write_transfers
from tests.frozen import FROZEN
from tests.report.browser import Page, start_browser


@pytest.fixture(scope="session")
def graph():
    return synthetic.generate(300, features="vectors", width=6, rate=0.1, seed=1).graph


@pytest.fixture(scope="session")
def detector():
    return OwlEye.load(FROZEN)


@pytest.fixture(scope="session")
def paper_detector(graph):
    return OwlEye("paper", width=8, patterns=100, steps=1).fit(graph)


@pytest.fixture(scope="session")
def analysis(detector, graph):
    return detector.analyse(graph)


@pytest.fixture(scope="session")
def transfers(tmp_path_factory):
    """The demo's log, with the IBANs of one bank as ids."""
    ids = np.array([f"DE89370400440532{number:06d}" for number in range(3000)], object)
    write_transfers(replace(bank(0).graph, ids=ids), path := tmp_path_factory.mktemp("log") / "transfers.csv")
    return path


@pytest.fixture(scope="session")
def log_analysis(detector, transfers):
    return detector.analyse(read_graph(transfers))


@pytest.fixture(scope="session")
def log_report(log_analysis, tmp_path_factory):
    write_report(log_analysis, path := tmp_path_factory.mktemp("report") / "report.html")
    return path


@pytest.fixture(scope="session", params=["chromium", "firefox"])
def browser(request, tmp_path_factory):
    names = {"chromium": ("chromium", "chromedriver"), "firefox": ("firefox-esr", "geckodriver")}[
        request.param
    ]
    programs = [shutil.which(name) or shutil.which(name.removesuffix("-esr")) for name in names]
    if not all(programs):
        (pytest.fail if os.environ.get("OWLEYE_BROWSERS") else pytest.skip)(
            f"{' or '.join(names)} is not on PATH"
        )
    downloads = tmp_path_factory.mktemp("downloads")
    with start_browser(request.param, *programs, downloads) as driver:
        errors = []
        driver.script.add_javascript_error_handler(lambda entry: errors.append(entry.text))
        yield driver, downloads, errors


@pytest.fixture
def page(browser):
    """A new tab. The test fails if a script throws."""
    driver, downloads, errors = browser
    first = driver.current_window_handle
    driver.switch_to.new_window("tab")
    page = Page(driver, downloads)
    page.resize(1400)
    yield page
    if driver.current_url.startswith("file:"):
        page.run("localStorage.clear()")
    for handle in set(driver.window_handles) - {first}:
        driver.browsing_context.close(handle)
    driver.switch_to.window(first)
    thrown, errors[:] = list(errors), []
    assert thrown == []


@pytest.fixture
def open_report(page, tmp_path):
    """Write a report, and open it from the file."""

    def opened(analysis, **options):
        write_report(analysis, tmp_path / "report.html", **options)
        return page.open((tmp_path / "report.html").as_uri())

    return opened


@pytest.fixture(scope="module")
def start_server():
    """Run `owleye review`, and return the process and the address that it prints."""
    started = []

    def start(*arguments, folder=None):
        command = [sys.executable, "-m", "owleye", "review", "--model", FROZEN, *map(str, arguments)]
        started.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=folder))
        return started[-1], started[-1].stdout.readline().strip()

    yield start
    for process in started:
        process.kill()
        process.communicate()
