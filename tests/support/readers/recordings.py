"""Writes recordings whose contents the tests know by heart: recordings.py NAME [ARG...] >FILE."""
import json
import random
import sys

PERIOD_NS = 10_000_000

AWKWARD = [
    "caf\xe9", "\u540d\u524d", "snake\U0001f40d", "a;b", 'say "hi", \'there\'', "two\nlines",
    "</script><script>document.title='broken'</script>", "<!--<script>", "<module>",
    "<img src=x onerror=\"document.title='broken'\">", "\x1b[31mred\x07", "bad\\xff", "=1+1", "+1",
    "-1", "@SUM(A1)", "\t=1", "'=1+1", "step 12", "a:b", "(1) alias", "%s%n", "__proto__",
    "x" * 299 + "1", "x" * 299 + "2",
]


def recording(verb, **tables):
    return {
        "format_version": 1, "verb": verb, "host": "web1", "start_unix_ns": 1_700_000_000 * 10**9,
        "duration_ns": 10**9, "settings": {}, "lost": {},
        "processes": [{"pid": 41, "id": 41, "command": "python3 app.py",
                       "runtime": "CPython 3.13.5"}],
        **tables,
    }


def frame(name, file="app.py", first_line=1, line=None, kind="python"):
    return {"name": name, "file": file, "first_line": first_line, "kind": kind, "image": "",
            "line": first_line + 1 if line is None else line}


def stack(frames, samples, thread="MainThread", tid=41, opcode=""):
    return {"thread": thread, "tid": tid, "opcode": opcode, "frames": frames, "samples": samples,
            "cpu_ns": samples * PERIOD_NS, "waits": 0, "off_cpu_ns": 0}


def function(name, file, line, calls, self_ns, cumulative_ns, primitive_calls=None):
    return {"name": name, "file": file, "line": line, "calls": calls, "self_ns": self_ns,
            "primitive_calls": primitive_calls or calls, "total_ns": cumulative_ns,
            "running_ns": cumulative_ns, "cumulative_ns": cumulative_ns, "min_ns": 1024,
            "max_ns": 1100, "histogram": [{"min_ns": 1024, "max_ns": 1151, "count": calls}]}


def edge(caller, callee):
    keys = "name file line calls primitive_calls running_ns cumulative_ns self_ns".split()
    return {**{f"caller_{key}": caller[key] for key in keys[:3]},
            **{key: callee[key] for key in keys}}


def profile():
    """100 samples: inner has 70, of which 20 are on a second thread, and parse has 30."""
    frames = [frame("main"), frame("parse", first_line=10), frame("work", first_line=20),
              frame("inner", first_line=30), frame("run", "pool.py"),
              frame("inner", first_line=30, line=35)]
    return recording("profile", frames=frames, stacks=[
        stack([0, 2, 3], 40, opcode="BINARY_OP"), stack([0, 2, 5], 10), stack([0, 1], 30),
        stack([4, 2, 3], 20, "worker", 42)])


def calls():
    """main calls load more often than 32 bits can count, and walk, which recurses."""
    main = function("main", "app.py", 1, 1, 10**9, 6 * 10**9)
    load = function("load", "app.py", 10, 5 * 10**9, 2 * 10**9, 2 * 10**9)
    walk = function("walk", "tree.py", 5, 30, 3 * 10**9, 3 * 10**9, primitive_calls=3)
    return recording("calls", functions=[main, load, walk], edges=[
        edge(main, load), edge(main, {**walk, "calls": 3, "self_ns": 10**9}),
        edge(walk, {**walk, "calls": 27, "self_ns": 2 * 10**9, "cumulative_ns": 2 * 10**9})])


def services():
    """Three processes of two services call unit()."""
    counts = {41: ("<b>shop", 3), 42: ("<b>shop", 4), 43: ("mail", 20)}
    return {**recording("calls", functions=[
        {"pid": pid, **function("unit", "app.py", 1, calls, 1024 * calls, 1024 * calls)}
        for pid, (_, calls) in counts.items()]),
        "processes": [{"pid": pid, "command": "python3", "runtime": "CPython 3.13.5",
                       "service": name} for pid, (name, _) in counts.items()]}


def opcodes():
    return recording("opcodes", opcodes=[
        {"name": "LOAD_FAST", "family": "LOAD_FAST", "count": 600},
        {"name": "BINARY_OP_ADD_INT", "family": "BINARY_OP", "count": 300},
        {"name": "BINARY_OP", "family": "BINARY_OP", "count": 100},
    ], pairs=[{"first": "LOAD_FAST", "second": "BINARY_OP_ADD_INT", "count": 250},
              {"first": "BINARY_OP", "second": "LOAD_FAST", "count": 75}])


def allocs():
    return recording("allocs", types=[
        {"name": "tuple", "module": "builtins", "count": 70, "bytes": 3920},
        {"name": "Order", "module": "shop", "count": 30, "bytes": 9600},
    ], sizes=[{"max_bytes": 64, "count": 70, "bytes": 3920},
              {"max_bytes": 512, "count": 30, "bytes": 9600}])


def waits():
    """One sleep of 0.9 s, and a hundred of 1 ms."""
    frames = [frame("main"), frame("long_sleep", first_line=10), frame("naps", first_line=20)]
    return {**recording("profile", frames=frames, stacks=[
        {**stack([0, 1], 0), "waits": 1, "off_cpu_ns": 900_000_000},
        {**stack([0, 2], 0), "waits": 100, "off_cpu_ns": 100_000_000}]),
        "settings": {"off-cpu": True}}


def leaks():
    """Of 300 samples, one is still held."""
    return {**allocs(), "settings": {"live": True}, "frames": [frame("main"), frame("keep")],
            "stacks": [{"frames": [0], "bytes": 299 << 19, "count": 2990, "samples": 299},
                       {"frames": [0, 1], "bytes": 1 << 19, "count": 10, "samples": 1,
                        "live_bytes": 1 << 19, "live_count": 10, "live_samples": 1}]}


def gil():
    """hog keeps polite waiting for 2 s; polite's short holds are sampled."""
    waited = {"waits": 1, "wait_ns": 2 * 10**9, "min_ns": 2 * 10**9, "max_ns": 2 * 10**9,
              "histogram": [{"min_ns": 2 * 10**9, "count": 1}]}
    return recording("gil", frames=[frame("crunch"), frame("reply", first_line=10)], threads=[
        {"pid": 41, "tid": 42, "name": "hog", "hold_ns": 2 * 10**9, "holds": 3},
        {"pid": 41, "tid": 43, "name": "polite", "hold_ns": 10**7, "holds": 50, **waited},
    ], stacks=[
        {"frames": [0], "thread": "hog", "tid": 42, "blocking_ns": 2 * 10**9, "holds": 2,
         "samples": 1},
        {"frames": [1], "thread": "polite", "tid": 43, "blocking_ns": 4 * 10**6, "holds": 40,
         "samples": 4}])


def lines():
    """app.py has a missed line, and deployed.py has changed."""
    text = ["def main():", "    if False:", "\t\tprint('<b>')", "", "main()"]
    app = {"file": "/srv/app.py", "version": "0123456789ab"}
    return recording(
        "lines", source=[{**app, "line": n, "text": line} for n, line in enumerate(text, 1)],
        lines=[*({**app, "line": n, "count": count}
                 for n, count in {1: 1, 2: 9, 3: 0, 5: 1}.items()),
               {"file": "/srv/deployed.py", "version": "changed", "line": 7, "count": 70}])


LIBRARY = "/usr/lib/python3.13/"
PACKAGES = "/opt/env/lib/python3.13/site-packages/"


def layered():
    """A server calls view, which calls json, which calls back hook. 100 samples."""
    def native(name, image="/usr/bin/python3.13"):
        return {**frame(name, "", 0, 0, "native"), "image": image}

    frames = [frame("<module>", "/opt/env/bin/server"), frame("serve", PACKAGES + "server/loop.py"),
              frame("view"), frame("dumps", LIBRARY + "json/__init__.py"),
              frame("hook", first_line=10), native("_PyObject_MakeTpCall"),
              native("cfunction_vectorcall_O"), native("deflate", "/usr/lib/libz.so.1"),
              frame("_load", "<frozen importlib._bootstrap>"),
              frame("[waiting for a CPU]", "", 0, 0, "marker"), native("pymain_init")]
    return recording("profile", frames=frames, stacks=[
        stack([0, 1, 2, 3], 40), stack([0, 1, 2, 3, 5, 4], 25), stack([0, 1, 2, 5, 6, 7], 15),
        stack([0, 1, 2, 5], 10), stack([8, 9], 6), stack([10], 4)])


def callbacks():
    """Calls through a library. Each item of `calls` is one call, with its self time in seconds.

    copy calls nothing of the program's. dumps calls back, and only for save. each calls back too,
    for both save and send.
    """
    calls = [("main", 1), ("main save", 2), ("main save copy", 4), ("main save copy memo", 8),
             ("main save dumps", 16), ("main save dumps hook", 32), ("main send", 64),
             ("main send copy", 128), ("main save each", 256), ("main save each hook", 512),
             ("main send each", 1024), ("main send each hook", 2048)]

    def figures(name, chosen):
        file = LIBRARY + "lib.py" if name in ("copy", "memo", "dumps", "each") else "app.py"
        below = sum(seconds for path, seconds in calls for top, _ in chosen
                    if f"{path} ".startswith(f"{top} "))
        own = sum(seconds for _, seconds in chosen)
        return function(name, file, 1, len(chosen), own * 10**9, below * 10**9)

    def ending(words):
        return [call for call in calls if call[0].split()[-len(words):] == list(words)]

    functions = {path.split()[-1]: None for path, _ in calls}
    functions = {name: figures(name, ending([name])) for name in functions}
    pairs = {tuple(path.split()[-2:]) for path, _ in calls if " " in path}
    return recording("calls", functions=list(functions.values()), edges=[
        edge(functions[pair[0]], figures(pair[1], ending(pair))) for pair in sorted(pairs)])


def awkward(verb):
    """Each awkward name is a row, and its own file too. The nth weighs n."""
    named = list(enumerate(AWKWARD, 1))
    functions = [function(name, name, 1, n, n * 1000, n * 1000) for n, name in named]
    tables = {
        "profile": {"frames": [frame(name, name) for name in AWKWARD],
                    "stacks": [stack([n - 1], n, name, n, name) for n, name in named]},
        "calls": {"functions": functions,
                  "edges": [edge(a, b) for a, b in zip(functions, functions[1:])]},
        "opcodes": {"opcodes": [{"name": name, "family": name, "count": n} for n, name in named],
                    "pairs": [{"first": name, "second": name, "count": n} for n, name in named]},
        "allocs": {"types": [{"name": name, "module": name, "count": n, "bytes": n}
                             for n, name in named]},
    }
    text = " ".join(AWKWARD)
    return {**recording(verb, **tables[verb]), "host": text, "lost": {text: 3},
            "processes": [{"pid": 41, "id": 41, "command": text, "runtime": text}]}


def large(count):
    """Distinct stacks, 20 to 40 frames deep, over 5,000 functions. Each has one sample."""
    choose = random.Random(1)
    frames = [frame(f"Service{i % 97}.handle_{i}", f"/srv/app/module_{i % 200}.py", i + 1)
              for i in range(5000)]
    stacks, path = [], [0]
    for number in range(int(count)):
        path = path[:choose.randrange(1, len(path) + 1)][:17]
        while len(path) < 18 + number % 21:
            path.append((path[-1] * 31 + choose.randrange(1, 5)) % len(frames))
        stacks.append(stack(path + list(divmod(number, len(frames))), 1, "worker", 41 + number % 4))
    return recording("profile", frames=frames, stacks=stacks)


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:]), separators=(",", ":")))
