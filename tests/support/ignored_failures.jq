# Reads the syntax tree that `shfmt --to-json` makes of $file, and prints each statement whose
# failure errexit would ignore: `a && b` when a fails, and `! a` always.

def is_and_list: .Cmd.Type == "BinaryCmd" and (.Cmd.Op | IN(10, "&&"));

# `condition && return` and the like are meant to go on when the condition is false.
def is_guard: .Cmd.Y.Cmd.Args[0].Parts[0].Value | IN("return", "break", "continue", "exit");

def statement_lists: .. | objects | (.Stmts, .Then, .Do) | arrays;

# The last statement of a function, a subshell or a substitution gives its status to the caller.
def returned_statements:
    .. | objects | (select(.Type == "FuncDecl").Body.Cmd, select(.Type | IN("Subshell", "CmdSubst"))) |
    .Stmts[-1];

[returned_statements | .Pos.Offset] as $returned |
statement_lists[] | select(.Pos.Offset | IN($returned[]) | not) |
"\($file):\(.Pos.Line): " + if .Negated then
    "a failure of `! COMMAND` is ignored; write `run ! COMMAND`"
elif is_and_list and (is_guard | not) then
    "a failure before `&&` is ignored; write each command as a statement of its own"
else
    empty
end
