"""Each number that it is told makes that many new functions and types, and uses each once."""
from steps import step

made, word = 0, "ready"
while (count := step(word)).isdigit():
    for made in range(made + 1, made + 1 + int(count)):
        file = f'odd "\\\n\x1b\udcff{made % 7}.py'
        exec(compile(f"class Kind{made}: pass\ndef job{made}(): Kind{made}()\njob{made}()",
                     file, "exec"), {"__name__": "made"})
    word = "done"
