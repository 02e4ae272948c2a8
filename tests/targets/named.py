"""For each line "NAME COUNT", a function of that name allocates so many blocks of 8 MiB, and keeps
the last. For "spin NAME", a thread spins in a function of that name from then on."""
import threading

from steps import step

kept, word = [], "ready"
while len(words := step(word).split()) == 2:
    if words[0] == "spin":
        exec(f"def {words[1]}():\n    while True: pass")
        threading.Thread(target=globals()[words[1]], daemon=True).start()
    else:
        exec(f"def {words[0]}(): kept[:] = [bytes(8 << 20)]")
        for _ in range(int(words[1])):
            globals()[words[0]]()
    word = "done"
