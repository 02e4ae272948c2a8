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
from selenium.webdriver.support.expected_conditions import staleness_of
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

    def point(self, level, share, within="main"):
        """Moves the mouse to a level of the flame graph, `share` of the way across."""
        box = self.driver.execute_script(
            "arguments[0].scrollIntoView({block: 'nearest'});"
            "return arguments[0].getBoundingClientRect()", self.find(f"{within} canvas"))
        actions = ActionChains(self.driver, duration=0)
        actions.w3c_actions.pointer_action.move_to_location(
            int(box["x"] + box["width"] * share), int(box["y"] + (level + 0.5) * ROW_HEIGHT))
        actions.perform()
        return self.texts("#tip > *")

    def click(self, level, share, within="main"):
        self.point(level, share, within)
        ActionChains(self.driver, duration=0).click().perform()

    def colour(self, level, share):
        return self.driver.execute_script(
            "const [c, x, y] = arguments;"
            "return [...c.getContext('2d').getImageData(c.width * x, y, 1, 1).data]",
            self.find("canvas"), share, level * ROW_HEIGHT + 1)

    def search(self, text):
        self.find("#stacks input[type=search]").send_keys(text)

    def rows(self, section):
        return [[cell.text for cell in row.find_elements(By.TAG_NAME, "td")]
                for row in self.driver.find_elements(By.CSS_SELECTOR, f"{section} tbody tr")]

    def pick(self, section, name):
        self.find(section).find_element(By.XPATH, f".//tr[td[text()='{name}']]").click()

    def keys(self, *keys):
        ActionChains(self.driver, duration=0).send_keys(*keys).perform()

    def in_view(self, selector):
        return self.driver.execute_script(
            "const box = arguments[0].getBoundingClientRect();"
            "return box.width > 0 && box.left >= 0 && box.right <= innerWidth"
            " && box.top >= 0 && box.bottom <= innerHeight + 1", self.find(selector))

    def save(self, name):
        """Presses Save as JSON, and returns the text of the file `name` that this downloads."""
        self.press("footer", "Save as JSON")
        saved = pathlib.Path(name)
        WebDriverWait(self.driver, 60).until(lambda _: saved.exists() and saved.stat().st_size)
        return saved.read_text()

    def assert_clean(self):
        same(self.driver.get_log("browser"), [])
        same(self.driver.execute_script("return performance.getEntriesByType('resource')"), [])


def same(actual, expected):
    assert actual == expected, f"expected {expected!r}, got {actual!r}"


def cpu(samples, share=None):
    return f"~{samples}0 ms ({share or samples}.0%, {samples} samples)"


def flame(page):
    same(page.point(1, 0.1), ["main", "app.py:1", f"CPU time: {cpu(80)}"])
    same(page.point(2, 0.7), ["parse", "app.py:10", f"CPU time: {cpu(30)}"])
    page.click(2, 0.1)
    same(page.texts(".zoom"), [f"work · CPU time: {cpu(50)}"])
    same(page.point(3, 0.95)[0], "inner")
    page.keys(Keys.ESCAPE)
    same(page.point(3, 0.95), ["inner", "app.py:30", f"CPU time: {cpu(20)}"])

    plain = page.colour(2, 0.1)
    page.search("WORK")
    same(page.texts(".found"), [f"Found: {cpu(70)}"])
    assert plain != page.colour(2, 0.1) == page.colour(2, 0.9) != page.colour(2, 0.7)

    page.find("[name=inverted]").click()
    same(page.point(1, 0.6), ["inner", "app.py:30", f"CPU time: {cpu(70)}"])
    same(page.point(3, 0.6)[0], "run")
    page.find("[name=lines]").click()
    same(page.point(1, 0.95), ["inner", "app.py:35", f"CPU time: {cpu(10)}"])
    same(page.texts(".found"), [f"Found: {cpu(70)}"])
    page.search(Keys.BACKSPACE * 9 + "app.py:35")
    same(page.texts(".found"), [f"Found: {cpu(10)}"])

    Select(page.find("[name=thread]")).select_by_visible_text("worker (42)")
    Select(page.find("[name=weight]")).select_by_visible_text("Samples")
    same(page.point(1, 0.95), ["inner", "app.py:31", "Samples: 20 (100.0%)"])
    same(page.rows("#stacks-functions")[0], ["inner app.py:31", "20", "20", "100.0%"])
    same(page.texts(".whole"), ["✓ Nothing was lost"])


def history(page):
    def view():
        return [page.find("[name=inverted]").is_selected(), page.point(1, 0.1)[0],
                page.find("[name=weight]").get_property("value"), page.texts(".zoom"),
                page.find("[name=search]").get_property("value"), page.texts(".found"),
                page.find(".selection").text, page.rows("#stacks-functions")]

    views = [view()]
    for step in (lambda: page.click(2, 0.1), page.find("[name=inverted]").click,
                 lambda: Select(page.find("[name=weight]")).select_by_value("samples"),
                 lambda: page.search("inn"), lambda: page.pick("#stacks-functions", "parse"),
                 lambda: page.press("#stacks-functions", "Cumulative")):
        step()
        assert view() not in views
        views.append(view())
    page.driver.refresh()
    same(view(), views[-1])
    page.driver.get("about:blank")
    for expected in reversed(views):
        page.driver.back()
        same(view(), expected)
    for expected in views[1:]:
        page.driver.forward()
        same(view(), expected)
    page.driver.get(page.driver.current_url.split("#")[0] + "#stacks.zoom=x.y&stacks.weight=no")
    same(view(), views[0])


def selection(page):
    page.click(2, 0.1)
    page.pick("#stacks-functions", "work")  # "workers" must not count
    facts = ["Self 0 ns (0.0%)", f"Cumulative {cpu(70)}", "Thread MainThread (41), worker (42)"]
    for name in "lines", "inverted", "threads", "opcodes", "inverted":
        same(page.texts(".selection .facts span"), facts)
        same(page.texts(".zoom"), [f"work · CPU time: {cpu(50)}"])
        page.find(f"[name={name}]").click()
    same([page.point(level, 0.01)[0] for level in range(1, 6)],
         ["MainThread (41)", "main", "work", "inner", "BINARY_OP"])
    same(page.rows(".callers"), [["main app.py:1", "~500 ms", "50"],
                                 ["workers pool.py:1", "~200 ms", "20"]])
    page.pick(".callees", "inner")
    same(page.texts(".selection h3"), ["inner"])
    same(page.rows(".lines"), [["31", "~600 ms", "~600 ms", "60"],
                               ["35", "~100 ms", "~100 ms", "10"]])
    page.driver.set_window_size(1280, 720)
    page.pick("#stacks-functions", "parse")
    assert page.in_view(".selection") and page.in_view(".selection canvas")


def keyboard(page):
    def tab_to(selector):
        for _ in range(60):
            page.keys(Keys.TAB)
            if page.driver.switch_to.active_element == page.find(selector):
                return
        raise AssertionError(f"Tab never reaches {selector}")

    tab_to("#stacks canvas")
    page.keys(Keys.DOWN, Keys.DOWN, Keys.RIGHT)
    same(page.texts("#stacks .spoken"), [f"parse · app.py:10 · CPU time: {cpu(30)}"])
    page.keys(Keys.ENTER)
    same(page.texts(".zoom"), [f"parse · CPU time: {cpu(30)}"])
    page.keys(Keys.UP, Keys.ENTER)
    same(page.texts(".zoom"), [f"main · CPU time: {cpu(80)}"])
    tab_to("#stacks-functions th button")
    page.keys(Keys.ENTER, Keys.ENTER)
    same(page.driver.switch_to.active_element.text, "Function")
    same(page.rows("#stacks-functions")[0][0], "work app.py:20")
    tab_to("#stacks-functions tbody tr")
    page.keys(Keys.DOWN, Keys.ENTER)
    same(page.texts(".selection h3"), ["run"])
    page.press(".selection", "Copy name")
    page.find("[name=search]").send_keys(Keys.CONTROL, "v")
    same(page.find("[name=search]").get_property("value"), "run")


def estimates(page):
    same(page.texts(".tile b")[:4], ["100", "13.2 KiB", "100", "13.2 KiB"])
    assert "in new objects" in page.texts(".tile")[1] and "requested" in page.texts(".tile")[3]
    assert "estimated from samples" in page.find("#stacks h2").text
    same(page.point(2, 0.5)[2], "Still held: ~512 KiB (100.0%, 1 sample)")
    same(page.rows("#stacks-functions")[0][:3], ["keep app.py:1", "~512 KiB", "1"])
    page.find("#types summary").click()
    assert "without the buffers" in page.find("#types dl").text


def holders(page):
    assert "held the GIL" in page.find("#stacks h2").text
    same(page.point(1, 0.5)[::2], ["hog (42)", "Kept others waiting: 2.00 s (99.8%)"])
    same(page.texts("[name=weight] option"), ["Kept others waiting", "Contended holds"])
    assert "Times taken" in page.texts("#threads th")
    page.pick("#stacks-functions", "reply")
    same(page.texts("#stacks-function .facts span")[::2],
         ["Self ~4.00 ms (0.2%, 4 samples)", "Holder polite (43)"])


def waiting(page):
    same(page.point(2, 0.85), ["long_sleep", "app.py:10", "Off CPU: 900 ms (90.0%)"])


def source(page):
    same([[cell.get_property("innerText") for cell in row.find_elements(By.TAG_NAME, "td")]
          for row in page.driver.find_elements(By.CSS_SELECTOR, "#source tr")],
         [["1", "1", "def main():"], ["9", "2", "    if False:"],
          ["missed", "3", "        print('<b>')"], ["", "4", ""], ["1", "5", "main()"]])
    same(page.texts(".coverage"), ["3 of 4 lines ran (75.0%)"])
    same(page.rows("#files")[1][:5], ["app.py", "3", "1", "75.0%", "11"])
    page.pick("#lines", "deployed.py:7")
    assert "has changed" in page.find(".problem").text
    same(page.texts("#source .chosen td"), ["70", "7", ""])
    assert "Copies" not in page.find("main").text


def narrow(page):
    page.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
        "width": 400, "height": 4000, "deviceScaleFactor": 1, "mobile": False})
    assert page.driver.execute_script("return document.documentElement.scrollWidth <= 400")
    for section in "#functions", "#edges":
        cells = len(page.rows(section)[0])
        assert cells > 5
        assert all(page.in_view(f"{section} td:nth-child({n + 1})") for n in range(cells))


def luminance(colour):
    parts = [part / 255 for part in colour[:3]]
    linear = [part / 12.92 if part <= 0.04045 else ((part + 0.055) / 1.055)**2.4 for part in parts]
    return 0.05 + sum(weight * part for weight, part in zip((0.2126, 0.7152, 0.0722), linear))


def dark(page):
    """Each label is drawn opaque, in a colour that has WCAG's contrast with its box."""
    page.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {
        "features": [{"name": "prefers-color-scheme", "value": "dark"}]})
    page.driver.execute_script("""
        const pen = CanvasRenderingContext2D.prototype, write = pen.fillText;
        window.labels = [];
        pen.fillText = function (text, x, y, room) {
          const behind = [...this.getImageData(x, y - 12, 1, 1).data];
          labels.push([this.fillStyle, this.globalAlpha, behind]);
          write.call(this, text, x, y, room);
        };""")
    page.click(2, 0.1)
    page.search("inner")
    labels = page.driver.execute_script("return labels")
    assert len(labels) > 10
    for ink, alpha, box in labels:
        same([alpha, box[3]], [1, 255])
        assert luminance(box) / luminance(bytes.fromhex(ink[1:])) >= 4.5, (ink, box)


def processes(page):
    same([page.point(1, 0.5)[::2], page.point(1, 0.9)[0]],
         [["process (41)", f"CPU time: {cpu(80)}"], "process (77)"])
    assert "2processes" in page.texts(".tile")
    page.click(1, 0.9)
    same(page.point(2, 0.1)[0], "run")
    assert "PID 77 (CPython 3.11.2): python3 worker.py" in page.texts("details .command")


def empty(page):
    same(page.texts("#empty"), ["Nothing was recorded."])
    same(page.texts("#ending li"), ["The command exited with status 3."])
    assert page.find("#loss").text.startswith("Some data was lost\n1 interpreter started faster")
    same(page.texts(".whole"), [])


def headings(page):
    words = " ".join(page.texts("h1, h2, th, option")).split()
    assert len(words) > 10 and not {"Gc", "Gil", "undefined"} & set(words), words
    assert "NaN" not in page.find("main").text and "undefined" not in page.find("main").text


def tables(page):
    def names():
        return page.texts("#functions td:first-child")

    same(names(), ["main app.py:1", "walk tree.py:5", "load app.py:10"])
    page.press("#functions", "Calls")
    same(names(), ["load app.py:10", "walk tree.py:5", "main app.py:1"])
    page.press("#functions", "Calls")
    same(names()[0], "main app.py:1")
    assert "Primitive calls" not in page.find("#functions thead").text
    page.find("#functions [name=all_columns]").click()
    assert "Primitive calls" in page.find("#functions thead").text
    page.find("#functions [type=search]").send_keys("tree")
    same(names(), ["walk tree.py:5"])
    page.find("#functions tbody tr").click()
    same(page.texts(".selection h3"), ["walk"])
    assert all(map(page.in_view, (".bins", ".selection canvas", ".callers", ".callees")))
    same([row[:2] for row in page.rows(".callers")],
         [["main app.py:1", "3"], ["walk tree.py:5", "27"]])
    ActionChains(page.driver).move_to_element(page.find(".bins div")).perform()
    same(page.texts("#tip > *"), ["1.02 µs to 1.15 µs", "30 of 30, 100.0%"])
    same(page.texts("#loss li"),
         ["1,234 events did not fit in the tables; raise --max-entries (table_full)"])
    same(len(json.loads(page.save("calls.json"))["functions"]), 3)


def folding(page):
    def selves():
        names, figures = (page.texts(f"#stacks-functions td:nth-child({n})") for n in (1, 2))
        return {name.split()[0]: figure for name, figure in zip(names, figures)}

    assert "_PyObject_MakeTpCall" not in selves()
    same((selves()["view"], selves()["[interpreter]"]), ("~100 ms", "~40.0 ms"))
    page.find("[name=glue]").click()
    same((selves()["view"], selves()["_PyObject_MakeTpCall"]), ("0 ns", "~100 ms"))
    page.find("[name=own]").click()
    same(selves(), {"view": "~650 ms", "hook": "~250 ms", "[waiting": "~60.0 ms",
                    "[no": "~40.0 ms", "<module>": "0 ns"})
    page.click(2, 0.3)
    assert page.find(".zoom").text.startswith("view")
    page.find("[name=own]").click()
    assert "(100.0%" in page.find(".zoom").text
    same(len(json.loads(page.save("profile.json"))["frames"]), 11)


def untimed(page):
    same(page.texts("#functions td:first-child")[0], "load app.py:10")
    page.pick("#functions", "walk")
    same(page.rows(".callers"), [["walk tree.py:5", "27"], ["main app.py:1", "3"]])
    same(page.texts(".selection canvas, .bins"), [])


def own_calls(page):
    def names(section):
        return [text.split()[0] for text in page.texts(f"{section} td:first-child")]

    same(sorted(names("#functions")), ["each", "hook", "main", "save", "send"])
    page.pick("#functions", "save")
    same(names(".callees"), ["each", "hook"])
    page.find("#functions [name=own]").click()
    same(len(names("#functions")), 8)
    same(names(".callees"), ["each", "dumps", "copy"])


def latencies(page):
    same(page.rows("#changes")[0][1:], ["1.09 µs", "2.17 µs", "+100.1%", "+1.09 µs", "30 / 30"])


def opcodes(page):
    widths = [bar.size["width"] for bar in page.driver.find_elements(By.CSS_SELECTOR, "#opcodes i")]
    same([round(6 * width / widths[0]) for width in widths], [6, 3, 1])
    same(page.texts(".heat .row"), ["LOAD_FAST", "BINARY_OP_ADD_INT", "BINARY_OP"])
    cells = page.driver.find_elements(By.CSS_SELECTOR, ".heat .cell")
    ActionChains(page.driver).move_to_element(cells[1]).perform()
    same(page.texts("#tip > *"), ["LOAD_FAST → BINARY_OP_ADD_INT", "250 times, 76.9% of all pairs"])
    same(len({cell.value_of_css_property("background-color") for cell in cells}), 3)


def specialising(page):
    def line_with(text):
        return page.find("#source").find_element(
            By.XPATH, f".//tr[td[contains(., '{text}')]]/following-sibling::tr")

    def tint(line):
        """The red and the green of its background."""
        return page.driver.execute_script(
            "const pen = document.createElement('canvas').getContext('2d');"
            "pen.fillStyle = getComputedStyle(arguments[0]).backgroundColor;"
            "pen.fillRect(0, 0, 1, 1); return [...pen.getImageData(0, 0, 1, 1).data]", line)[:2]

    steady, mixed = line_with("def steady"), line_with("def mixed")
    same([cell.get_attribute("textContent") for cell in mixed.find_elements(By.TAG_NAME, "td")],
         ["6,321", "1,067", "49.3%", "40", "    return shape.side"])
    assert tint(steady)[0] < tint(steady)[1] and tint(mixed)[0] > tint(mixed)[1]
    same([row[1:3] for row in page.rows("#trouble")],
         [["LOAD_ATTR side", "2,107"], ["LOAD_ATTR side", "1,069"]])
    page.pick("#trouble", "1,069")
    assert "chosen" in mixed.get_attribute("class")


def diff(page):
    same(page.texts(".tile b"), ["~1.00 s", "~1.40 s", "+400 ms", "+40.0%"])
    same(page.point(2, 0.1), ["parse", "app.py", "~300 ms → ~900 ms (+200.0%)"])
    page.click(2, 0.75)
    same(page.texts(".zoom"), ["work · ~500 ms → ~500 ms (0.0%)"])
    page.keys(Keys.ESCAPE)
    Select(page.find("[name=weight]")).select_by_visible_text("Before")
    grown, shrunk = page.colour(2, 0.6), page.colour(1, 0.9)
    assert grown[0] > grown[2] and shrunk[0] < shrunk[2], (grown, shrunk)
    same(page.texts("#changes h2, #cumulative h2"), ["Self", "Cumulative"])
    same(page.rows("#changes")[0][1:5], ["~300 ms", "~900 ms", "+200.0%", "+600 ms"])
    assert ["run pool.py", "~200 ms", "0 ns", "gone", "−200 ms", "20 / 0"] in \
        page.rows("#cumulative")


def names(page):
    for button in page.driver.find_elements(By.XPATH, "//button[text()='Show more']"):
        if button.is_displayed():
            button.click()
    shown = "\n".join(page.texts("td.text"))
    for name in AWKWARD:
        escaped = name.translate({10: "\\n", 9: "\\x09", 27: "\\x1b", 7: "\\x07"})
        assert escaped in shown, escaped
    assert " · evalsnoop " in page.driver.title
    same([len(page.texts("script:not(#own-calls)")), len(page.texts("img"))], [3, 0])


def large(page):
    page.click(1, 0.5)
    same(page.texts(".zoom"), ["Service0.handle_0 · CPU time: ~1000 s (100.0%, 100,000 samples)"])
    Select(page.find("[name=thread]")).select_by_visible_text("worker (42)")
    page.search("handle_")
    same(page.texts(".found"), ["Found: ~250 s (100.0%, 25,000 samples)"])
    page.find("#stacks-functions tbody tr").click()
    assert page.rows(".callers") and page.in_view(".selection")


def parts(page):
    """For a recording whose parts are the samples calls, allocs-live, profile and gc."""
    verbs = ["calls", "allocs", "profile", "gc"]

    def zooms():
        return page.texts("#allocs-stacks .zoom, #profile-stacks .zoom, #gc-stacks .zoom")

    same([page.texts("nav a"), page.texts(".part > h2 .brand")], [verbs, verbs])
    same([len(page.texts(one)) for one in ("header", "h1", "footer", ".tiles")], [1, 1, 1, 4])
    same(page.texts("summary").count("Settings and processes"), 1)
    for card in "calls-functions", "allocs-types", "profile-stacks-functions", "gc-generations":
        assert page.rows(f"#{card}")[0][0], card
    ids = page.driver.execute_script("return [...document.querySelectorAll('[id]')].map(e => e.id)")
    same(sorted(ids), sorted(set(ids)))
    assert "NaN" not in page.find("main").text and "undefined" not in page.find("main").text

    unzoomed = zooms()
    page.click(2, 0.1, "#profile-stacks")
    one_zoomed = [unzoomed[0], "work · Wall time: ~500 ms (49.7%, 50 samples)", unzoomed[2]]
    same(zooms(), one_zoomed)
    name = page.point(1, 0.1, "#gc-stacks")[0]
    page.click(1, 0.1, "#gc-stacks")
    two_zoomed = zooms()
    same([*two_zoomed[:2], two_zoomed[2].split(" · ")[0]], [*one_zoomed[:2], name])
    page.keys(Keys.ESCAPE)
    same(zooms(), one_zoomed)
    page.driver.back()
    same(zooms(), two_zoomed)
    page.find("#profile-stacks [name=search]").send_keys("inner")
    page.pick("#profile-stacks-functions", "parse")

    def assert_view():
        same(zooms(), two_zoomed)
        same(page.texts(".found"), ["", "Found: ~707 ms (70.2%, 70 samples)", ""])
        same(page.texts("[id$=-stacks-function] h3"), ["", "parse", ""])

    assert_view()
    assert page.in_view("nav") and not page.in_view("#part-allocs > h2")
    link = page.driver.find_element(By.LINK_TEXT, "allocs")
    target = link.get_property("href")
    link.click()
    assert page.in_view("#part-allocs > h2")
    assert_view()
    page.driver.refresh()
    assert_view()
    page.driver.get("about:blank")
    page.driver.get(target)
    WebDriverWait(page.driver, 60).until(lambda _: page.in_view("#part-allocs > h2"))
    assert_view()

    whole, *texts = page.texts("script#whole, script[id^=recording]")
    saved = page.save("record.json")
    same(json.loads(saved), {**json.loads(whole), "parts": [json.loads(text) for text in texts]})
    same([part["verb"] for part in json.loads(saved)["parts"]], verbs)
    assert all(text.strip() in saved for text in texts)


def dump(page):
    """Of `awaiting.py names`."""
    same(page.texts("img"), [])
    hostile = "<img src=x onerror=alert(1)>\\x1b[2J [request_id=</script>\\n\\x1b]0;x\\x07\\xff]"
    same([text.rpartition(": ")[0] for text in page.texts("#tasks-2 summary")], ["Task-1", hostile])
    assert "sys.stdin.readline()" in page.texts("#threads-1 .code")
    page.find("#tasks-2 input").send_keys("forever")
    WebDriverWait(page.driver, 30).until(lambda _: len(page.texts("#tasks-2 summary")) == 1)


def slowest(page):
    """Of `slow.py told`."""
    [row] = page.rows("#slowest")
    assert "300" in row and "MainThread" in row, row


def levels(page):
    """Of `peaks.py family`. Each curve is as high as the recording says, by the chart's scale."""
    peaks = json.loads(page.texts("script#recording")[0])["peaks"]
    same(len(peaks), 3)
    for row, peak in zip(page.driver.find_elements(By.CSS_SELECTOR, "#levels tbody tr"), peaks):
        row.click()
        WebDriverWait(page.driver, 30).until(lambda _: "chosen" in row.get_attribute("class"))
        top = float(page.texts("#levels .rules span")[0].removesuffix(" MiB")) * 2**20
        for curve, column in (".held", "peak_bytes"), (".resident", "resident_bytes"):
            below = page.driver.execute_script("return arguments[0].getBBox().y",
                                               page.find(f"#levels svg {curve}"))
            assert abs(top * (1 - below / 100) / peak[column] - 1) < 0.01, (curve, below, top, peak)
    same(Select(page.find("[name=weight]")).first_selected_option.text, "Held at peak")


def services(page):
    """Of `calls --per-process`: <b>shop made 3 + 4 calls of unit(), and mail 20."""
    def calls():
        return sorted(row[:4] for row in page.rows("#functions") if "unit" in " ".join(row))

    def wait_for_page(action):
        old = page.find("main")
        action()
        WebDriverWait(page.driver, 60).until(staleness_of(old))
        WebDriverWait(page.driver, 60).until(lambda _: page.find("#services"))

    same([row[:3] for row in page.rows("#services")], [["mail", "1", "20"], ["<b>shop", "2", "7"]])
    same([(row[0], row[3]) for row in calls()],
         [("<b>shop", "3"), ("<b>shop", "4"), ("mail", "20")])
    wait_for_page(lambda: page.pick("#services", "<b>shop"))
    same(sorted(row[2] for row in calls()), ["3", "4"])
    same(page.texts(".tile b")[0], "7")
    assert "Service <b>shop" in page.texts("header .facts span")
    wait_for_page(page.driver.back)
    same(len(calls()), 3)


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
        "select": timed(page.find("#stacks-functions tbody tr").click),
        "invert": timed(page.find("[name=inverted]").click),
        "thread": timed(lambda: Select(page.find("[name=thread]")).select_by_value("worker (42)")),
    }))


if __name__ == "__main__":
    with Page() as browser:
        for argument in sys.argv[2:]:
            browser.open(argument)
            globals()[sys.argv[1]](browser)
            browser.assert_clean()
