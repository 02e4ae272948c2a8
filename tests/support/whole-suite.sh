#!/usr/bin/env bash
# Runs CPython's test suite under four tracers and on the unpatched twin, and compares each test case.
#   tests/support/whole-suite.sh BUILD [REGRTEST_ARGUMENT...]
# The logs, outcomes and recordings stay in BUILD/whole-suite. SIDES=traced runs just that side again.
set -euo pipefail
here=$(dirname "$(realpath "$0")")

# The suite gets no network but a loopback of its own, and can leave no process behind.
if (($$ != 1)); then
    ((EUID == 0)) || sudo=(sudo "SIDES=${SIDES:-}")
    exec "${sudo[@]}" unshare --net --pid --fork --mount-proc --kill-child "$0" "$@"
fi
ip link set lo up
unset SUDO_UID SUDO_GID MAKEFLAGS MAKELEVEL "${!PYTHON@}"

build=$(realpath "${1:?usage: whole-suite.sh BUILD [REGRTEST_ARGUMENT...]}")
shift
mkdir -p "$build/whole-suite"
cd "$build/whole-suite"

# shellcheck disable=SC2034  # it is used by name
twin=("$build/cpython-3.13-plain/bin/python3")
traced=()
for verb in opcodes 'allocs --live' calls gil; do
    # shellcheck disable=SC2206  # an option goes with the verb
    traced+=("$build/evalsnoop" $verb -o "${verb% *}.json" --)
done
traced+=("$build/cpython-3.13/bin/python3")

# docs/dev/testing.md has the reasons.
left_out=(-i test_closerange -i '*UDPLITE*' -i '*VSOCK*')

for side in ${SIDES:-traced twin}; do
    declare -n command=$side
    echo "Running the $side side; see $PWD/$side.log" >&2
    rm -f "$side.xml"
    # Many tests mostly wait.
    env --default-signal "${command[@]}" -m test -u none -j $((2 * $(nproc))) --timeout 3600 -W \
        "${left_out[@]}" --junit-xml "$side.xml" "$@" >"$side.log" 2>&1 </dev/null || true
    /usr/bin/python3 "$here/outcomes.py" "$side.xml" | sort >"$side.txt"
    grep '^Total test' "$side.log"
done

jq -r '"\(.verb): \(.processes | length) processes, lost \(.lost)"' {opcodes,allocs,calls,gil}.json
diff twin.txt traced.txt
echo "All $(wc -l <traced.txt) test cases have the same outcome."
