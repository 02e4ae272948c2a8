"""What each way of counting costs, on every workload, beside its peers. Parts: modes, peers.

docs/overhead.md has the method. These choose less, or other things, each as a list with commas:
ON=stock-3.14,cpython-3.11  MODES='calls,allocs --live'  WORKLOADS=django  PEERS=cProfile
"""
import os

from harness import EVALSNOOP, HERE, conda, interpreter, main
from ratios import chosen, cpu_ratio, print_costs
from workloads import WORKLOADS

RARE = "-f rarely_called"
# The words of each mode, and its targets on the probed 3.13 and on stock 3.14.
MODES = {
    "opcodes": ("opcodes --pairs", 1.06, 1.12),
    "allocs": ("allocs", 1.05, 1.08),
    "calls": ("calls", 1.18, 1.22),
    "calls --no-time": ("calls --no-time", 1.07, 1.10),
    "lines": ("lines", 1.15, 1.20),
    "calls -f": (f"calls {RARE}",),
    "calls -f --slowest": (f"calls {RARE} --slowest 10 --label request_id",),
    "trace -f": (f"trace {RARE}",),
    "opcodes --sites": ("opcodes --sites",),
    "allocs --stacks": ("allocs --stacks",),
    "allocs --live": ("allocs --live",),
    "allocs --peak": ("allocs --peak",),
    "allocs -f": ("allocs -f time_steps",),
}
TARGETED = ("cpython-3.13", "stock-3.14")
# Each runs on the newest Python that conda-forge has it for.
PEERS = {
    "sys.monitoring": ("monitoring", "python=3.14"),
    "tracemalloc": ("tracemalloc", "python=3.14"),
    "memray": ("memray", "python=3.13 memray"),
    "cProfile": ("cprofile", "python=3.14"),
    "VizTracer": ("viztracer", "viztracer=0.17.1"),
    "coverage.py": ("coverage", "python=3.14 coverage"),
}


def commands(on, mode, work):
    """The command that is measured, and its twin. "itself" shows the noise of the method."""
    plain, probed = ([interpreter(name), *work] for name in (f"{on}-plain", on))
    if mode in ("itself", "idle"):
        return (plain if mode == "itself" else probed), plain
    launched = plain if on.startswith("stock") else probed
    return [EVALSNOOP, *MODES[mode][0].split(), "-o", os.devnull, "--", *launched], plain


def targets(on):
    return {mode: goals[TARGETED.index(on)] for mode, (_, *goals) in MODES.items()
            if goals and on in TARGETED}


def steps_of(name):
    return [str(HERE / "workloads.py"), name]


def modes():
    known = ["itself", "idle", *MODES]
    for on in os.environ.get("ON", ",".join(TARGETED)).split(","):
        print_costs(f"CPU time on {on}, the loader's included, over that of its twin", {
            name: {mode: cpu_ratio(*commands(on, mode, steps_of(name)))
                   for mode in chosen("MODES", known)}
            for name in chosen("WORKLOADS", WORKLOADS)}, targets(on))


def peer_ratio(peer, name):
    function, packages = PEERS[peer]
    plain = [conda(*packages.split()) + "python3", *steps_of(name)]
    return cpu_ratio([*plain, function], plain, blocks=3, block_seconds=0)


def peers():
    print_costs("CPU time under each peer, over that of its own Python", {
        name: {peer: peer_ratio(peer, name) for peer in chosen("PEERS", PEERS)}
        for name in chosen("WORKLOADS", WORKLOADS)}, {})


if __name__ == "__main__":
    main(modes, peers)
