"""Uses the HTML page in headless Chromium, with no network: page.py SCENARIO FILE."""
import json
import os
import pathlib
import shutil
import sys
import time

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.ui import Select, WebDriverWait

from recordings import AWKWARD

ROW_HEIGHT = 20


class Page:
    def __init__(self):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        for flag in ("headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync",
                     "disable-background-networking", "disable-component-update",
                     "disable-dev-shm-usage", "host-resolver-rules=MAP * ~NOTFOUND",
                     "window-size=1280,1100"):
            options.add_argument(f"--{flag}")
        if os.geteuid() == 0:
            options.add_argument("--no-sandbox")
        options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
        options.add_experimental_option("prefs", {"download.default_directory": os.getcwd()})
        self.driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")),
                                       options=options)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.driver.quit()

    def open(self, path):
        self.driver.get(pathlib.Path(path).resolve().as_uri())

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        return self.driver.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector)

    def press(self, section, label):
        self.find(section).find_element(By.XPATH, f".//button[text()='{label}']").click()

    def point(self, level, share):
        """Moves the mouse to a level of the flame graph, `share` of the way across."""
        box = self.driver.execute_script("return arguments[0].getBoundingClientRect()",
                                         self.find("canvas"))
        actions = ActionChains(self.driver, duration=0)
        actions.w3c_actions.pointer_action.move_to_location(
            int(box["x"] + box["width"] * share), int(box["y"] + (level + 0.5) * ROW_HEIGHT))
        actions.perform()
        return self.texts("#tip > *")

    def click(self, level, share):
        self.point(level, share)
        ActionChains(self.driver, duration=0).click().perform()

    def colour(self, level, share):
        return self.driver.execute_script(
            "const [c, x, y] = arguments;"
            "return [...c.getContext('2d').getImageData(c.width * x, y, 1, 1).data]",
            self.find("canvas"), share, level * ROW_HEIGHT + 1)

    def search(self, text):
        self.find("#stacks input[type=search]").send_keys(text)

    def assert_clean(self):
        same(self.driver.get_log("browser"), [])
        same(self.driver.execute_script("return performance.getEntriesByType('resource')"), [])


def same(actual, expected):
    assert actual == expected, f"expected {expected!r}, got {actual!r}"


def flame(page):
    same(page.point(1, 0.1), ["main", "app.py:1", "Samples: 80 (80.0%)"])
    same(page.point(2, 0.7), ["parse", "app.py:10", "Samples: 30 (30.0%)"])
    page.click(2, 0.1)
    same(page.texts(".zoom"), ["work · Samples: 50 (50.0%)"])
    same(page.point(3, 0.95)[0], "inner")
    ActionChains(page.driver).send_keys(Keys.ESCAPE).perform()
    same(page.point(3, 0.95), ["inner", "app.py:30", "Samples: 20 (20.0%)"])

    plain = page.colour(2, 0.1)
    page.search("WORK")
    same(page.texts(".found"), ["Found: 70 (70.0%)"])
    assert plain != page.colour(2, 0.1) == page.colour(2, 0.9) != page.colour(2, 0.7)

    page.find("[name=inverted]").click()
    same(page.point(1, 0.6), ["inner", "app.py:30", "Samples: 70 (70.0%)"])
    same(page.point(3, 0.6)[0], "run")
    page.find("[name=lines]").click()
    same(page.point(1, 0.95), ["inner", "app.py:35", "Samples: 10 (10.0%)"])

    Select(page.find("[name=thread]")).select_by_visible_text("worker (42)")
    Select(page.find("[name=weight]")).select_by_visible_text("CPU")
    same(page.point(1, 0.95), ["inner", "app.py:31", "CPU: 200 ms (100.0%)"])
    same(page.texts("#stacks-functions td")[:4], ["innerapp.py:31", "200 ms", "200 ms", "100.0%"])
    same(page.texts(".whole"), ["✓ Nothing was lost"])


def tables(page):
    def names():
        return page.texts("#functions td:first-child")

    same(names(), ["mainapp.py:1", "walktree.py:5", "loadapp.py:10"])
    page.press("#functions", "Calls")
    same(names(), ["loadapp.py:10", "walktree.py:5", "mainapp.py:1"])
    page.press("#functions", "Calls")
    same(names()[0], "mainapp.py:1")
    assert "Primitive calls" not in page.texts("#functions th")
    page.find("#functions [name=all_columns]").click()
    assert "Primitive calls" in page.texts("#functions th")
    page.find("#functions [type=search]").send_keys("tree")
    same(names(), ["walktree.py:5"])
    page.find("#functions tbody tr").click()
    same(page.texts(".latency h3"), ["walk"])
    ActionChains(page.driver).move_to_element(page.find(".bins div")).perform()
    same(page.texts("#tip > *"), ["1.02 µs to 1.15 µs", "30 of 30, 100.0%"])
    same(page.texts("#loss li"),
         ["1,234 events did not fit in the tables; raise --max-entries (table_full)"])
    page.press("footer", "Save as JSON")
    saved = pathlib.Path("calls.json")
    WebDriverWait(page.driver, 60).until(lambda _: saved.exists() and saved.stat().st_size)
    same(len(json.loads(saved.read_text())["functions"]), 3)


def opcodes(page):
    widths = [bar.size["width"] for bar in page.driver.find_elements(By.CSS_SELECTOR, "#opcodes i")]
    same([round(6 * width / widths[0]) for width in widths], [6, 3, 1])
    same(page.texts(".heat .row"), ["LOAD_FAST", "BINARY_OP_ADD_INT", "BINARY_OP"])
    cells = page.driver.find_elements(By.CSS_SELECTOR, ".heat .cell")
    ActionChains(page.driver).move_to_element(cells[1]).perform()
    same(page.texts("#tip > *"), ["LOAD_FAST → BINARY_OP_ADD_INT", "250 times, 76.9% of all pairs"])
    same(len({cell.value_of_css_property("background-color") for cell in cells}), 3)


def diff(page):
    same(page.texts(".tile b"), ["100", "140", "+40", "+40.0%"])
    same(page.point(2, 0.1), ["parse", "app.py", "30 → 90 (+200.0%)"])
    grown, shrunk = page.colour(2, 0.1), page.colour(2, 0.75)
    assert grown[0] > grown[2] and shrunk[0] < shrunk[2], (grown, shrunk)
    same(page.texts("#changes tbody tr:first-child td")[1:5], ["30", "90", "+200.0%", "+60"])


def names(page):
    page.press("main", "Show more")
    shown = "\n".join(page.texts("td.text"))
    for name in AWKWARD:
        escaped = name.translate({10: "\\n", 9: "\\x09", 27: "\\x1b", 7: "\\x07"})
        assert escaped in shown, escaped
    assert " · evalsnoop " in page.driver.title
    same([len(page.texts("script")), len(page.texts("img"))], [3, 0])


def large(page):
    page.click(1, 0.5)
    same(page.texts(".zoom"), ["Service0.handle_0 · Samples: 100,000 (100.0%)"])
    Select(page.find("[name=thread]")).select_by_visible_text("worker (42)")
    page.search("handle_")
    same(page.texts(".found"), ["Found: 25,000 (100.0%)"])


def timings(page):
    """For the benchmark: the seconds that opening and each control take, as JSON."""
    def timed(action):
        start = time.perf_counter()
        action()
        page.driver.execute_async_script("requestAnimationFrame(() => setTimeout(arguments[0]))")
        return time.perf_counter() - start

    print(json.dumps({
        "open": timed(page.driver.refresh),
        "zoom": timed(lambda: page.click(4, 0.02)),
        "search": timed(lambda: page.search("7")),
        "invert": timed(page.find("[name=inverted]").click),
        "thread": timed(lambda: Select(page.find("[name=thread]")).select_by_value("worker (42)")),
    }))


if __name__ == "__main__":
    with Page() as browser:
        for argument in sys.argv[2:]:
            browser.open(argument)
            globals()[sys.argv[1]](browser)
            browser.assert_clean()
