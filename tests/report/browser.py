"""Drives Chromium or Firefox as an analyst would."""

import base64
import csv
import io
import os
import time

import pypdf
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.print_page_options import PrintOptions

PATIENCE = 30  # seconds
CHROMIUM = (
    "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
)
FIREFOX = {
    "browser.download.folderList": 2,
    "browser.download.alwaysOpenPanel": False,
    "network.proxy.type": 0,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
}


def start_browser(name, program, driver, downloads):
    options = webdriver.ChromeOptions() if name == "chromium" else webdriver.FirefoxOptions()
    options.binary_location, options.enable_bidi = program, True
    if name == "chromium":
        for flag in CHROMIUM.split() + ["no-sandbox"] * (os.geteuid() == 0):
            options.add_argument(f"--{flag}")
        preferences = {"download.default_directory": str(downloads)}
        options.add_experimental_option(
            "prefs", preferences | {"profile.default_content_setting_values.automatic_downloads": 1}
        )
        return webdriver.Chrome(options, webdriver.ChromeService(driver))
    options.add_argument("-headless")
    for key, value in (FIREFOX | {"browser.download.dir": str(downloads)}).items():
        options.set_preference(key, value)
    return webdriver.Firefox(options, webdriver.FirefoxService(driver))


def eventually(read, expected=True):
    """Wait until `read` gives what is expected."""
    end = time.monotonic() + PATIENCE
    while (found := read()) != expected and time.monotonic() < end:
        time.sleep(0.03)
    assert found == expected


class Page:
    def __init__(self, driver, downloads):
        self.driver, self.downloads = driver, downloads

    def open(self, address):
        self.driver.get(address)
        return self.settle()

    def reload(self):
        time.sleep(0.3)  # the place goes into the history a moment after it changes
        self.driver.refresh()
        return self.settle()

    def settle(self):
        """Until the queue is ranked, and the open case is drawn."""
        ready = "#queue[aria-busy=false]", "#case[hidden], #case-body > *"
        eventually(lambda: all(map(self.count, ready)))
        return self

    def resize(self, width, height=900):
        viewport = {"width": width, "height": height}
        self.driver.browsing_context.set_viewport(
            context=self.driver.current_window_handle, viewport=viewport
        )

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def each(self, selector, expression):
        """A JavaScript expression in `it`, for every element that matches."""
        return self.run(
            f"return [...document.querySelectorAll(arguments[0])].map((it) => {expression})", selector
        )

    def texts(self, selector):
        return self.each(selector, "it.textContent")

    def text(self, selector):
        return "".join(self.texts(selector)[:1])

    def count(self, selector):
        return len(self.each(selector, "0"))

    def element(self, selector, at=0):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)[at]

    def shows(self, selector):
        return any(self.each(selector, "it.checkVisibility()"))

    def click(self, selector, at=0):
        self.run("arguments[0].scrollIntoView({block: 'center'})", self.element(selector, at))
        self.element(selector, at).click()
        return self

    def click_slowly(self, selector):
        """A hand holds the button long enough for the page to react to the loss of focus."""
        webdriver.ActionChains(self.driver, duration=0).click_and_hold(self.element(selector)).pause(
            0.2
        ).release().perform()
        return self

    def press(self, *keys):
        webdriver.ActionChains(self.driver, duration=0).send_keys(*keys).perform()
        return self

    def search(self, text):
        script = "arguments[0].value = arguments[1]; arguments[0].dispatchEvent(new Event('input'))"
        self.run(script, self.element("#search"), text)
        return self

    def tab(self, name):
        return self.click(f"[data-tab={name}]").settle()

    @property
    def names(self):
        return self.texts("#rows .name")

    @property
    def title(self):
        return self.text("#case-title h2")

    def download(self, selector):
        """The file that a click saves."""
        for old in self.downloads.iterdir():
            old.unlink()
        self.click(selector)
        eventually(
            lambda: [it.suffix == ".csv" and it.stat().st_size > 0 for it in self.downloads.iterdir()], [True]
        )
        return next(self.downloads.iterdir())

    def downloaded_rows(self, selector):
        with open(self.download(selector), encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    def printed(self):
        """The text of each A4 page."""
        options = PrintOptions()
        options.page_width, options.page_height = 21.0, 29.7
        document = pypdf.PdfReader(io.BytesIO(base64.b64decode(self.driver.print_page(options))))
        return [sheet.extract_text() for sheet in document.pages]
