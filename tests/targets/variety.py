"""More kinds of everything than a small table holds: functions, types, lines, stacks, threads."""
import gc
import threading

from steps import step

SOURCE = """
class Kind{0}:
    pass
def job{0}():
    kept = Kind{0}(), bytes(1000 + {0} * 400)
    gc.collect({0} % 2)
job{0}()
"""


def job(number):
    exec(compile(SOURCE.format(number), f"file{number}.py", "exec"), {"gc": gc, "__name__": "made"})


gc.disable()
step("ready")
for number in range(200):
    thread = threading.Thread(target=job, args=[number])
    thread.start()
    thread.join()
step("done")
