"""Prints the manual page. Verbs, options and examples come from the help of the binary given."""
import re
import subprocess
import sys

INTRODUCTION = r"""
.SH NAME
evalsnoop, evalsnoop\-build \- trace and profile running Python interpreters
.SH SYNOPSIS
.B evalsnoop
.I VERB
.RI [ OPTIONS ]
.RI ( "\fB\-p\fP PID " | " \fB\-\-cgroup\fP PATH " | " \fB\-\-all\fP " | " \fB\-\-\fP COMMAND" )
.br
.B evalsnoop\-build
.I NAME PREFIX
.RI [ FLAG ...]
.SH DESCRIPTION
.B evalsnoop
tells you what a running Python interpreter is doing.
It attaches to a live process with eBPF, and follows its threads and children.
Tracing needs root.
.PP
Any supported interpreter can be sampled.
The other verbs count exactly on a stock CPython 3.9 to 3.15, through an agent.
That is loaded at launch, after
.BR prepare ,
or with
.BR \-\-inject ,
which alone pauses a process.
They also work on a probed build, which
.B evalsnoop\-build
compiles and installs in
.IR PREFIX .
.B evalsnoop\-build \-\-help
gives each
.I NAME
and its options.
"""

CLOSING = r"""
.SH EXIT STATUS
That of a launched command.
Otherwise 0 for success, 1 for failure and 2 for wrong usage.
.SH FILES
.TP
.I /etc/default/evalsnoop
Sets EVALSNOOP_OPTIONS for
.BR evalsnoop.service .
.TP
.I /var/cache/evalsnoop
The agent, unpacked for launched commands.
.TP
.IR evalsnoop.agent.pth ", " evalsnoop.agent.so
What
.B prepare
puts in site\-packages.
.TP
.I lib/evalsnoop/preload.so
For the LD_PRELOAD of an image or a unit, under the prefix of the installation.
.TP
.I share/doc/evalsnoop
The full manual, under the prefix of the installation.
"""


def ask(*arguments: str) -> str:
    return subprocess.run([sys.argv[1], *arguments], check=True, text=True,
                          stdout=subprocess.PIPE).stdout


def roff(text: str) -> str:
    for plain, escaped in ("\\", r"\e"), ("-", r"\-"), ("'", r"\(aq"), ("`", r"\(ga"):
        text = text.replace(plain, escaped)
    return r"\&" + text


def print_verb(verb: str, summary: str) -> None:
    options, _, examples = ask(verb, "--help").partition("\nExamples:\n")
    print(f".SS {verb}\n{roff(summary[0].upper() + summary[1:])}.")
    for form, meaning in re.findall(r"^ +((?:-\w, )?--\S+(?: [A-Z][A-Z/:]+| [A-Z](?= ))?) +(.*)$",
                                    options, re.MULTILINE):
        if "--help" not in form:
            print(f".TP\n.B {roff(form)}\n{roff(meaning)}")
    print(".PP\n.EX", *map(roff, examples.splitlines()), ".EE", sep="\n")


def main() -> None:
    print(f'.TH EVALSNOOP 1 "" "{ask("--version").strip()}"\n.nh\n.ad l{INTRODUCTION}.SH VERBS')
    for verb, summary in re.findall(r"^  ([a-z]+) +(.*)$", ask("--help"), re.MULTILINE):
        print_verb(verb, summary)
    print(CLOSING.strip())


if __name__ == "__main__":
    main()
