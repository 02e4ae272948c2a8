"""Attaches and detaches again and again, and kills a third of the tracers at random moments.

Up to three tracers overlap (cycles.py). They are on a process that lives through it all
(target.py), or on a container that restarts beneath them while `serve` looks on (fleet.py). Now and
then, and at the end, the target must be alive in every thread, disarmed, and no larger than it was,
and `serve` exact and no larger either. No BPF object of any tracer may be left. The seed fixes
every choice, but not the timing.
"""
import argparse
import contextlib
import os
import random
import re
import shutil
import signal
import sys
import tempfile
from pathlib import Path

from common import eventually, output, require
from cycles import RIVALS, VERBS, plan, run_group
from fleet import Fleet
from target import Target

CYCLES_PER_CHECK = 50
FLEET_EVERY = 3  # groups


def find_leftovers(objects):
    bpftool = shutil.which("bpftool") or "/usr/sbin/bpftool"
    left = objects & {(kind, number) for kind in ("prog", "map", "link")
                      for number in re.findall(r"^(\d+):", output(bpftool, kind, "show"), re.M)}
    return left and f"BPF objects are left: {sorted(left)}"


def verbs_for(python):
    has_gil = output(python, "-c", "import sys; print('t' not in sys.abiflags)").strip() == "True"
    return [verb for verb in VERBS if has_gil or verb not in {"gil", *RIVALS}]


def soak(options, target, fleet):
    done, checked, objects = 0, 0, set()
    groups = plan(options.cycles, verbs_for(options.python), random.Random(options.seed))
    for number, (group, rounds) in enumerate(groups, 1):
        run_group(group, rounds, options.evalsnoop, target if number % FLEET_EVERY else fleet)
        fleet.release_if_due()
        done += len(group)
        objects.update(*(cycle.objects for cycle in group))
        # The first figures are taken once each verb has run.
        due = checked + CYCLES_PER_CHECK if checked else len(VERBS)
        if done >= min(due, options.cycles):
            checked = done
            print(f"{done:5} cycles: {target.check()}; {fleet.check()}", flush=True)
        if options.pause:
            target.pause(options.pause)
    conclusions = target.conclude(), fleet.conclude()
    require(objects and fleet.objects, "no BPF object was ever seen, so none could be missed")
    objects |= fleet.objects
    eventually(lambda: find_leftovers(objects))
    print(f"{done} cycles, {done // 3} ended by SIGKILL", *conclusions,
          f"none of {len(objects):,} BPF objects is left", sep="; ")


def main():
    parser = argparse.ArgumentParser(prog="soak", description=__doc__)
    parser.add_argument("evalsnoop", type=os.path.abspath)
    parser.add_argument("python", help="a stock CPython from 3.10 on, or a probed one that is not "
                        "built with --enable-shared")
    parser.add_argument("--cycles", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=random.randrange(10 ** 6))
    parser.add_argument("--pause", type=float, default=0, metavar="SECONDS",
                        help="rest after each group of tracers, for a run that is long but light")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("soak: terminated"))  # so that it cleans up
    print(f"{options.python}, seed {options.seed}", flush=True)
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        target = Target(options.evalsnoop, options.python, folder / "target", options.seed)
        stack.callback(target.close)
        fleet = Fleet(options.evalsnoop, options.python, folder, random.Random(options.seed))
        stack.callback(fleet.close)
        target.answer()
        fleet.start()
        soak(options, target, fleet)


if __name__ == "__main__":
    main()
