# `top`, in a tmux server of each test's own.

# bats file_tags=core
load ../../support/serving
load ../../support/vm

teardown() {
    terminal kill-server 2>/dev/null || true
    end_processes
}

# open_terminal COMMAND...: at 80 by 24. When it ends, its status is shown.
open_terminal() {
    terminal new-session -d -x 80 -y 24 "${*@Q}; echo \"status \$?\"; read -r _"
}

start_top() {
    open_terminal "$EVALSNOOP" top -i 200ms "$@"
    shows "evalsnoop top"
}

press() {
    terminal send-keys "$@"
}

screen() {
    terminal capture-pane -p "$@"
}

is_shown() {
    screen | sed -n "${2:-1,\$}p" | grep -qE -- "$1"
}

# shows PATTERN [ROW]
shows() {
    eventually is_shown "$@" || { screen && return 1; }
}

start_script() {
    start_target "$1" "$TARGETS/$2"
    await ready
}

# bats test_tags=cpython-313,stock-315
@test "each tab shows its figures, and only the visible one is armed" {
    start_script "$PYTHON" busy.py
    idle=$(armed "$TARGET")
    start_top -p "$TARGET"
    shows "1 interpreter, 1 with probes"
    shows "% .* burn \(busy.py:10\)" 5
    is_armed "$idle"
    press 2
    shows " ms +nap \(busy.py:17\)"
    one_tab=$(armed "$TARGET")
    [[ $one_tab != "$idle" ]]
    press Tab
    shows "\[3 Opcodes\]"
    shows "[0-9]  FOR_ITER_RANGE"
    press Right
    shows "B  Widget \(work\)"
    press 5
    shows "s  generation 2"
    press 6
    shows "s  left \([0-9]+\)"
    eventually is_armed "$one_tab"
    press 7
    shows "s  $TARGET +CPython $VERSION"
    eventually is_armed "$idle"
    press q
    shows "status 0"
}

# bats test_tags=sanitized
@test "calls are exact, and can be sorted, filtered, drawn and saved" {
    start_script "$PYTHON" work.py
    start_top -p "$TARGET"
    press 2
    shows "Nothing yet"
    shows "counted for"
    tell 12345
    shows "^ +0 +12,345 .* unit \(work.py:15\)" 5
    press s s s
    shows "\*P50"
    same "$(screen | grep -oE ' (rounds|unit) ' | xargs)" "rounds unit"

    press / U n i Enter
    shows "Filter: Uni "
    same "$(screen | grep -c '\.py:')" 1
    press Enter
    shows "FROM +BELOW +COUNT"
    press w
    shows "Saved calls-"
    same "$(calls_of unit calls-*.json)" 12345
    contains "$("$EVALSNOOP" report calls-*.json)" 12,345

    press Escape
    shows "CALLS/s"
    press r
    shows "Nothing yet"
}

@test "Enter on a function shows its lines and callers, and Esc goes back" {
    start_script "$PYTHON" busy.py
    start_top -p "$TARGET"
    press / b u r n Enter
    shows "burn \(busy.py:10\)" 5
    press Enter
    shows "s +$(line_of busy.py "total += number")  total \+= number$"
    shows "CPU  CALLER$"
    shows "s  loop \(busy.py:21\)$"
    press Escape
    shows "SELF%"

    # The tab that counts calls samples the lines meanwhile, and has the histogram too.
    press 2
    shows "CALLS/s"
    press / b u r n Enter
    shows "burn \(busy.py:10\)" 5
    press Enter
    shows "CALLS +TIME  CALLER$"
    shows "  total \+= number$"
    shows "FROM +BELOW +COUNT"
    press Down
    shows "FROM +BELOW +COUNT" 5
}

# bats test_tags=sanitized
@test "processes are listed by service, and Enter narrows every tab to one of either" {
    start_target unshare --pid --fork --mount-proc --kill-child sh -c "echo ready; exec cat"
    await ready
    inside=(nsenter --target "$(pgrep -P "$TARGET")" --pid --mount --wd="$PWD")
    pipes=()
    for name in shop mail shop; do
        start_target "${inside[@]}" env OTEL_SERVICE_NAME=$name "$PYTHON" "$TARGETS/work.py"
        await ready
        pipes+=("$TARGET_IN $TARGET_OUT")
    done
    call_unit() {
        for index in 0 1 2; do
            read -r TARGET_IN TARGET_OUT <<<"${pipes[index]}"
            ask $((10 ** index))
        done
    }
    open_terminal "${inside[@]}" "$EVALSNOOP" top -i 200ms
    shows "3 interpreters"
    press 7 / s h o p Enter
    shows "Filter: shop "
    shows "s  shop$" 5
    same "$(screen | grep -cE 's    [0-9]+ +CPython')" 2

    press Enter
    shows "Only shop " 1
    press 2
    shows "counted for"
    call_unit
    shows " 101 .* unit "
    press w
    shows "Saved calls-"
    holds calls-*.json '[.processes[].service] == ["shop", "shop"]'

    press Escape
    shows "\[7 Processes\]"
    press / m a i l Enter
    shows CPython 6
    press Down Enter
    shows "Only PID [0-9]+ of mail " 1
    press 2
    shows "counted for"
    call_unit
    shows " 10 .* unit "
}

@test "a pause holds the screen, and loses nothing" {
    start_script "$PYTHON" work.py
    start_top -p "$TARGET"
    press 2
    shows "counted for"
    press Space
    shows Paused
    before=$(screen)
    tell 777
    await "done"
    press "?"
    shows "count from zero"
    press "?"
    shows "CALLS/s"
    same "$(screen)" "$before"
    press Space
    shows " 777 .* unit "
}

@test "a stock interpreter is sampled, and the other tabs say what probes would add" {
    start_script "$STOCK" busy.py
    start_top -p "$TARGET"
    shows "burn \(busy.py:10\)" 5
    shows "With --inject, the other tabs count"
    press 2
    shows "With probes, this tab would show each function's exact calls"
    shows "is a stock"
}

@test "it follows a resize, down to a tiny terminal and back" {
    start_script "$PYTHON" busy.py
    start_top -p "$TARGET"
    press 2
    shows "q quit" 24
    terminal resize-window -x 40 -y 10
    shows "^s sort" 10
    shows "unit \(work"
    terminal resize-window -x 2 -y 1
    press Down Enter Enter
    terminal resize-window -x 132 -y 50
    shows "q quit" 50
    shows "P99  FUNCTION"
}

@test "NO_COLOR turns colours off" {
    start_script "$PYTHON" work.py
    open_terminal env -u NO_COLOR "$EVALSNOOP" top -p "$TARGET"
    shows FUNCTION
    contains "$(screen -e)" $'\e[36m'
    terminal respawn-pane -k "NO_COLOR=1 ${EVALSNOOP@Q} top -p $TARGET -i 100ms -F 7; read -r _"
    shows "sampled for"
    run -1 grep -P '\e\[([0-9]+;)*[34][0-8]' <(screen -e)
}

@test "when the target ends its figures stay, and Ctrl-C gives the terminal back" {
    start_script "$PYTHON" work.py
    open_terminal bash -c 'trap : INT; "$@"; echo "top said $?"; stty -a' - "$EVALSNOOP" top -p "$TARGET"
    shows "evalsnoop top"
    press 2
    shows "counted for"
    tell 500
    tell end
    shows "The target has ended"
    shows " 500 .* unit "
    press 3
    shows "only this tab"
    kill -INT "$(pgrep -P "$(pgrep -P "$(terminal display -p '#{pane_pid}')")")"
    shows "top said 0"
    shows " icanon .* echo "
}

@test "with no target it shows every interpreter, and names stay text" {
    start_target unshare --pid --fork --mount-proc --kill-child "$PYTHON" "$TARGETS/work.py"
    await ready
    inside=(nsenter --target "$(pgrep -P "$TARGET")" --pid --mount)
    open_terminal "${inside[@]}" "$EVALSNOOP" top -i 200ms
    shows "1 interpreter, 1 with probes"
    start_target "${inside[@]}" "$STOCK" -c 'exec(compile("while 1: pass", "\033[2Jé日本.py", "exec"))'
    shows "2 interpreters, 1 with probes"
    shows '<module> \(\\x1b\[2Jé日本.py:1\)'
}

# bats test_tags=check
@test "without a usable terminal it says what to do" {
    requires tmux
    run -2 "$EVALSNOOP" top -p $$
    contains "$output" "top needs a terminal"
    open_terminal env TERM=dumb "$EVALSNOOP" top -p $$
    shows "cannot draw on a terminal of type 'dumb'"
}

# bats test_tags=needs:library
@test "an interpreter that describes itself is sampled, and told which tab it lacks" {
    follow_guide 4 tiny.c
    cc -O2 -I "$ROOT/include" -o tiny tiny.c "$BUILD/libevalsnoop.a"
    start_target ./tiny "$ROUNDS_PROGRAM"
    tell 2000000000
    await ready
    start_top -p "$TARGET"
    shows "% .* spin \(rounds.tiny:3\)" 5
    press 3
    shows "[0-9]  AGAIN"
    press 6
    shows "it offers .opcodes."
}

@test "top: the GIL tab times an unprepared process, and shows its holds as unknown" {
    start_script "$STOCK" gil_waits.py
    start_top -p "$TARGET"
    press 6
    shows "Time held is unknown"
    ask planted
    shows ' - .* victim '
}
