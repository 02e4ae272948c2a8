"""Threads that run at once, on a free-threaded build. Each scenario does a known amount of work."""
import gc
import queue
import sys
import threading

from steps import step

THREADS = 4


class Widget:
    pass


def unit(number):
    Widget()
    return ~number


def rounds(count):
    for number in range(count):
        unit(number)


def together(function, *arguments):
    barrier = threading.Barrier(THREADS)

    def run():
        barrier.wait()
        function(*arguments)
    threads = [threading.Thread(target=run, name=f"worker-{i}") for i in range(THREADS)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def busy(count):
    assert not sys._is_gil_enabled()
    together(rounds, int(count))


def waiting(count):
    """Its threads are there before the tracer, and each has run the code already."""
    orders, threads = queue.SimpleQueue(), []

    def serve():
        rounds(100)
        barrier.wait()
        rounds(orders.get())
    barrier = threading.Barrier(THREADS + 1)
    for _ in range(THREADS):
        threads.append(threading.Thread(target=serve))
        threads[-1].start()
    barrier.wait()
    step("ready")
    for thread in threads:
        orders.put(int(count))
    for thread in threads:
        thread.join()
    step("done")


def traveller():
    for number in range(5):
        yield ~number


def travelling():
    """Each generator is resumed by one new thread after another. Half are dropped unfinished."""
    generators = [traveller() for _ in range(200)]

    def advance(some):
        for generator in some:
            next(generator, None)
    for turn in range(6):
        if turn == 3:
            del generators[100:]
        starts = [(i + turn) % THREADS for i in range(THREADS)]
        threads = [threading.Thread(target=advance, args=[generators[i::THREADS]]) for i in starts]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        del threads, thread


def churning():
    """Code is made and freed all the time, so that each address has many names in turn."""
    def churn():
        own = threading.current_thread().name[-1]
        for number in range(300):
            names = {}
            exec(compile(f"def made_{own}_{number % 3}():\n    pass", f"file_{own}", "exec"), names)
            names.pop(f"made_{own}_{number % 3}")()
            if number % 20 == 0:
                gc.collect()
    together(churn)


def tracemallocs():
    # CPython writes an allocator's context and functions one by one, and a thread that allocates
    # meanwhile can crash in tracemalloc. So the threads take turns.
    import tracemalloc
    for switch in [tracemalloc.start, tracemalloc.stop] * 50:
        switch()
        worker = threading.Thread(target=rounds, args=[3000])
        worker.start()
        worker.join()


def collecting():
    def litter():
        for _ in range(30):
            for _ in range(3000):
                cycle = []
                cycle.append(cycle)
            gc.collect(1)

    def total(key):
        return sum(generation[key] for generation in gc.get_stats())
    gc.disable()
    step("ready")
    before = total("collections"), total("collected")
    together(litter)
    step("done", total("collections") - before[0], total("collected") - before[1])


globals()[sys.argv[1]](*sys.argv[2:])
