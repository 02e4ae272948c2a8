"""Each function switches on what people use today for one of evalsnoop's answers."""
import sys


def monitoring():
    counts, codes = [0] * 256, {}

    def count(code, offset):
        try:
            counts[codes[id(code)][1][offset]] += 1
        except KeyError:
            codes[id(code)] = code, code.co_code
            counts[code.co_code[offset]] += 1

    sys.monitoring.use_tool_id(3, "opcodes")
    sys.monitoring.register_callback(3, sys.monitoring.events.INSTRUCTION, count)
    sys.monitoring.set_events(3, sys.monitoring.events.INSTRUCTION)


def tracemalloc():
    import tracemalloc
    tracemalloc.start()


def cprofile():
    import cProfile
    cProfile.Profile().enable()
