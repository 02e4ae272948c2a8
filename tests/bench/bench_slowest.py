"""What --slowest and --label add to `calls -f`. The baseline here is `calls -f` itself."""
import os

from harness import EVALSNOOP, HERE, interleaved, interpreter, main, print_ratios
from workloads import WORKLOADS

PYTHON = interpreter(os.environ.get("ON", "stock-3.14-plain"))
MODES = {"plain": "", "--slowest": "--slowest 10", "and --label": "--slowest 10 --label request_id"}
BAR = 1.03


def selected_calls():
    times = {name: interleaved({
        mode: [EVALSNOOP, "calls", "-f", "rarely_called", *options.split(), "-o", os.devnull, "--",
               PYTHON, str(HERE / "traced.py"), "selected", name]
        for mode, options in MODES.items()}) for name in WORKLOADS}
    print_ratios("Time over `calls -f`, with 1,000 selected calls a second", times,
                 {mode: BAR for mode in MODES if mode != "plain"})


if __name__ == "__main__":
    main(selected_calls)
