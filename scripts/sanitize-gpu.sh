#!/usr/bin/env bash
# sanitize-gpu.sh BUILD_FOLDER [PROGRAMS]: compute-sanitizer's memcheck and racecheck on the GPU tests.
set -euo pipefail
build=$1
shift

# Bare buffers are allocations of their own, so that the checker knows where each tensor ends.
export ANYSHAPE_TEST_DEVICE=cuda ANYSHAPE_REQUIRE_GPU=1 ANYSHAPE_BARE_BUFFERS=1

check() {
    local log
    if log=$(compute-sanitizer --tool "$2" --error-exitcode 1 --report-api-errors no "$1/tests/$3" 2>&1); then
        echo "clean: $2 $3"
    else
        printf 'FAILED: %s %s\n%s\n' "$2" "$3" "$(head -n 60 <<<"$log")"
        return 1
    fi
}
export -f check

if [ $# = 0 ]; then
    mapfile -t programs < <(ctest --test-dir "$build" --show-only --label-regex gpu | sed -n 's/.*: \(.*\)\.cuda$/\1/p')
    set -- "${programs[@]}"
fi
for tool in memcheck racecheck; do
    printf "$tool %s\n" "$@"
done | xargs --max-lines=1 --max-procs="$(nproc)" bash -c 'check "$@"' check "$build"
