"""As variety.py in the folder above, with no threads."""
import gc

from steps import step

SOURCE = """
class Kind{0}:
    pass
def job{0}():
    kept = Kind{0}(), bytes(1000 + {0} * 400)
    gc.collect()
job{0}()
"""

step("ready")
for number in range(200):
    exec(compile(SOURCE.format(number), f"file{number}.py", "exec"), {"gc": gc, "__name__": "made"})
step("done")
