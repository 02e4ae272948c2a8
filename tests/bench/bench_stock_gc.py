"""What `gc` costs on a stock interpreter. docs/overhead.md has the figures."""
import os

from harness import EVALSNOOP, HERE, geometric_mean, least_times, main, print_table, verdict

STOCK = ["/usr/bin/python3", str(HERE / "traced.py")]
GOAL = 1.03


def slow_downs():
    """A few percent drown in the noise of threads, so they are worked out from one collection."""
    command = [*STOCK, "empty_collections"]
    times = least_times({"plain": command,
                         "gc": [EVALSNOOP, "gc", "-o", os.devnull, "--", *command]})
    cost = times["gc"] - times["plain"]
    gaps = least_times({name: [*STOCK, "threaded", name]
                        for name in ("objects", "allocation", "ast", "asyncio")})
    ratios = {name: 1 + cost / gap for name, gap in gaps.items()}
    mean = geometric_mean(ratios.values())
    print_table(f"gc on {STOCK[0]} adds {cost * 1e6:.1f} us to a collection", [
        ["in four threads", "collections a second", "slow-down"],
        *([name, f"{1 / gaps[name]:,.0f}", f"{ratio:.3f}"] for name, ratio in ratios.items()),
        ["geometric mean", "", f"{mean:.3f}"], ["target", "", f"{GOAL} {verdict(mean, GOAL)}"]])


if __name__ == "__main__":
    main(slow_downs)
