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


def memray():
    import memray
    memray.Tracker(destination=memray.FileDestination("/dev/null", overwrite=True,
                                                      compress_on_exit=False),
                   trace_python_allocators=True).__enter__()


def coverage():
    """Its C tracer. The sys.monitoring core stops listening to a line once that has run."""
    import coverage
    measurer = coverage.Coverage(data_file=None, cover_pylib=True)
    measurer.set_option("run:core", "ctrace")
    measurer.start()


def viztracer():
    import viztracer
    tracer = viztracer.VizTracer(ignore_c_function=True, verbose=0)
    sys.viztracer = tracer
    tracer.start()
