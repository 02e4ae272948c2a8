"""Whether the cost of an event grows with the number of functions, or of threads."""
import json
import os
import tempfile

from bench_probes import MODES, PLAIN, PROBED
from harness import EVALSNOOP, HERE, PAIRS, main, paired_steps, print_table
from wide import CALLS

ROOMY = ["--max-entries", "524288"]


def cost(mode, shape, options):
    """Nanoseconds for each call: the twin's, and those added.

    These are means, since a median would leave out the steps in which a batch is sent. The first
    steps are left out: in them the batch grows to its size.
    """
    script = [str(HERE / "wide.py"), *map(str, shape)]
    with tempfile.NamedTemporaryFile(suffix=".json") as output:
        traced = [EVALSNOOP, *MODES[mode], *options, "-o", output.name, "--", PROBED, *script]
        pairs = paired_steps({"plain": [PLAIN, *script], mode: traced}, (), 4 * PAIRS)[mode]
        del pairs[:PAIRS]
        with open(output.name, encoding="utf-8") as recording:
            lost = json.load(recording)["lost"]
    total, usual = (1e9 * sum(column) / len(pairs) / CALLS for column in zip(*pairs))
    return usual, f"{total - usual:+.0f}" + (f" (lost: {', '.join(lost)})" if lost else "")


def print_costs(title, shapes):
    modes = os.environ["MODES"].split(",") if "MODES" in os.environ else list(MODES)
    rows = [["", "untraced", *modes]]
    for label, shape in shapes.items():
        usual, added = zip(*(cost(mode, shape, ROOMY if mode == "calls" and shape[0] > 10_000
                                  else []) for mode in modes))
        rows.append([label, f"{min(usual):.0f}", *added])
    print_table(f"Nanoseconds for each call, by the number of {title}", rows)


def functions():
    shapes = {f"{count:,}": (count, 1, "in-turn") for count in (100, 1000, 10_000, 100_000)}
    print_costs("functions", shapes)


def shuffled():
    shapes = {f"{count:,}": (count, 1, "shuffled") for count in (100, 10_000, 100_000)}
    print_costs("functions, called in random order", shapes)


def threads():
    print_costs("threads", {str(count): (100, count, "in-turn") for count in (1, 20, 200)})


if __name__ == "__main__":
    main(functions, shuffled, threads)
