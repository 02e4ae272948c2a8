"""What each way of counting costs, on every workload, beside its peers. Parts: modes, peers.

docs/overhead.md has the method. These choose less, or other things, each as a list with commas:
ON=stock-3.14,cpython-3.11  MODES='calls,allocs --live'  WORKLOADS=django  PEERS=cProfile
ON=optimised/cpython-3.13 is the probed build with PGO and LTO.
"""
import os

from harness import HERE, conda, interpreter, main
from ratios import chosen, cpu_ratio, peer_ratio, print_costs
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


def steps_of(name):
    return [str(HERE / "workloads.py"), name]


def cost(on, mode, name):
    """The mode "itself" is the twin against itself, which shows the noise between two processes."""
    plain, probed = ([interpreter(build), *steps_of(name)] for build in (f"{on}-plain", on))
    verb = MODES[mode][0].split() if mode in MODES else ()
    return cpu_ratio(plain if mode == "itself" else probed, plain, verb)


def targets(on):
    return {mode: goals[TARGETED.index(on)] for mode, (_, *goals) in MODES.items()
            if goals and on in TARGETED}


def modes():
    known = ["itself", "idle", *MODES]
    for on in os.environ.get("ON", ",".join(TARGETED)).split(","):
        print_costs(f"CPU time on {on}, the loader's included, over that of its twin", {
            name: {mode: cost(on, mode, name) for mode in chosen("MODES", known)}
            for name in chosen("WORKLOADS", WORKLOADS)}, targets(on))


def peer_cost(peer, name):
    function, packages = PEERS[peer]
    plain = [conda(*packages.split()) + "python3", *steps_of(name)]
    return peer_ratio([*plain, function], plain)


def peers():
    print_costs("CPU time under each peer, over that of its own Python", {
        name: {peer: peer_cost(peer, name) for peer in chosen("PEERS", PEERS)}
        for name in chosen("WORKLOADS", WORKLOADS)}, {})


if __name__ == "__main__":
    main(modes, peers)
