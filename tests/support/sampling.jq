# The rows of a profile, with their frames in place and a path such as "<module>;main;work".
def rows_of(frame): .frames as $frames |
    [.stacks[] | .frames |= map($frames[.] | select(frame)) | .path = (.frames | map(.name) | join(";"))];
def rows_with_builtins: rows_of(true);
# Most tests are about the other frames.
def rows: rows_of(.kind != "builtin");
def total(value; condition): [rows[] | select(condition) | value] | add // 0;
def samples(condition): total(.samples; condition);
def waited_ms(condition): total(.off_cpu_ns; condition) / 1e6;
# Before 3.11 a method's name has no class in it.
def within($name): any(.frames[]; .name == $name or (.name | endswith("." + $name)));
def leaf: .frames[-1];
def dropped: [.lost | (.table_full, .buffer_full, .thread_unreadable, .frame_unreadable,
    .code_unreadable, .stack_torn) // 0] | add;
def near($value; $margin): . >= $value - $margin and . <= $value + $margin;
