"""Checks that a timeline is well formed, and prints it as JSON: timelines.py READER FILE."""
import base64
import collections
import json
import os
import sys
from decimal import Decimal


def jsonl(path):
    """Every id has one entry, then one exit. Prints the counts and the last line."""
    state, counts = {}, collections.Counter()
    with open(path, encoding="ascii") as lines:
        assert json.loads(next(lines))["event"] == "start"
        for line in lines:
            event = json.loads(line)
            kind = event["event"].removeprefix("c_")
            if kind == "call":
                assert event["id"] not in state, event
                state[event["id"]] = event["name"]
            elif "id" in event:
                assert state[event["id"]] == event["name"] or kind == "exception", event
                if kind == "return":
                    state[event["id"]] = None
            if "unseen" in event:
                counts["unseen"] += 1
            elif "id" in event:
                counts["seen"] += 1
            elif kind == "gap":
                counts["in_gaps"] += event["events"]
    assert event["event"] == "end" and not any(state.values())
    return {**counts, "lost": event["lost"]}


def hooks(path):
    """The events of each thread, in the words of sys.setprofile() and sys.settrace()."""
    with open(path, encoding="ascii") as lines:
        events = [json.loads(line) for line in lines]
    names = {event["tid"]: event["name"] for event in events if event["event"] == "thread"}
    seen, stacks = collections.defaultdict(list), collections.defaultdict(list)
    for event in (event for event in events if "depth" in event):
        kind, what, stack = event["event"], event["name"], stacks[event["tid"]]
        if kind in ("call", "resume", "c_call"):
            assert event["depth"] == len(stack), event
            stack.append(event["id"])
        elif kind == "return" and "kind" in event and event["id"] not in stack:
            continue  # closed while suspended, which the hooks do not hear of
        elif kind in ("return", "yield", "c_return"):
            assert stack.pop() == event["id"], event
        else:
            assert stack[-1] == event["id"], event
            what = event["line"] if kind == "line" else f"{what} {event['line']}"
        if kind == "c_return" and event.get("raised"):
            kind = "c_exception"
        seen[names[event["tid"]]].append([{"resume": "call", "yield": "return"}.get(kind, kind),
                                          what.split(".")[-1] if kind[:2] == "c_" else what])
    return seen


def check_events(events):
    """Slices nest on each thread, and each asynchronous span begins and then ends."""
    slices, begun, spans = collections.defaultdict(list), collections.defaultdict(list), {}
    for event in events:
        thread, phase = (event["pid"], event["tid"]), event["ph"]
        if phase == "X":
            slices[thread].append((event["ts"], -event["dur"]))
        elif phase == "B":
            begun[thread].append(event)
        elif phase == "E":
            entry = begun[thread].pop()
            assert entry["name"] == event["name"], event
            slices[thread].append((entry["ts"], entry["ts"] - event["ts"]))
        elif phase == "b":
            assert spans.setdefault((event["cat"], event["id"]), event) is event
        elif phase == "e":
            assert spans.pop((event["cat"], event["id"]))["ts"] <= event["ts"]
    assert not spans and not any(begun.values())
    for ordered in map(sorted, slices.values()):
        ends = []
        for start, minus_length in ordered:
            while ends and ends[-1] <= start:
                ends.pop()
            assert minus_length <= 0 and (not ends or start - minus_length <= ends[-1]), start
            ends.append(start - minus_length)


def chrome(path):
    with open(path, encoding="ascii") as file:
        trace = json.load(file, parse_float=Decimal)
    check_events(trace["traceEvents"])
    return {"slices": sum(event["ph"] == "X" for event in trace["traceEvents"]),
            "lost": trace["otherData"]["lost"]}


def pfw(path):
    """Closes the list, as PerfFlowAspect's users do."""
    with open(path, encoding="ascii") as file:
        text = file.read()
    assert text.endswith("},\n")
    trace = json.loads(text + ("{}]" if text[0] == "[" else "{}]}"), parse_float=Decimal)
    events = (trace if text[0] == "[" else trace["traceEvents"])[:-1]
    check_events(events)
    return events


def speedscope(path, release):
    """Opens the file in speedscope, and returns what that exports again."""
    from page import Page
    from selenium.webdriver import ActionChains, Keys
    from selenium.webdriver.support.ui import WebDriverWait
    name = os.path.basename(path)
    with open(path, "rb") as trace, open("load.js", "w") as script:
        script.write(f"""
            URL.createObjectURL = blob => {{ blob.text().then(text => window.saved = text); }};
            HTMLAnchorElement.prototype.click = () => {{}};
            speedscope.loadFileFromBase64("{name}", "{base64.b64encode(trace.read()).decode()}")""")
    with Page() as page:
        page.driver.get(f"file://{os.path.abspath(release)}/index.html"
                        f"#localProfilePath={os.path.abspath('load.js')}")
        wait = WebDriverWait(page.driver, 60, poll_frequency=0.1)
        wait.until(lambda driver: name in driver.title)
        ActionChains(page.driver).key_down(Keys.CONTROL).send_keys("s").perform()
        return json.loads(wait.until(lambda driver: driver.execute_script("return window.saved")))


json.dump(globals()[sys.argv[1]](*sys.argv[2:]), sys.stdout, default=float)
