#!/usr/bin/env bash
# sanitize-gpu.sh BUILD_FOLDER [PROGRAMS]: compute-sanitizer's memcheck and racecheck on the GPU tests.
set -euo pipefail
build=$1
shift

export ANYSHAPE_TEST_DEVICE=cuda ANYSHAPE_REQUIRE_GPU=1

# Under ANYSHAPE_SANITIZER each tensor is an allocation of its own, so that the checker knows where it ends.
# The slow reference is checked in one program only. racecheck leaves out two of NVIDIA's libraries: it reports
# races inside cuSPARSE, and takes minutes over cuSOLVER, whose names are mangled or hold "xmma" and ours do not.
check() {
    local log options=(--tool "$2" --error-exitcode 1 --report-api-errors no)
    [ "$3" = conv_kernels_general ] || options+=(--kernel-name-exclude kernel_name=conv_reference)
    [ "$2" = memcheck ] || options+=(--kernel-name-exclude kernel_substring=cusparse)
    [ "$2 $3" != "racecheck fields_dense" ] ||
        options+=(--kernel-name-exclude kernel_substring=_Z --kernel-name-exclude kernel_substring=xmma)
    if log=$(ANYSHAPE_SANITIZER=$2 compute-sanitizer "${options[@]}" "$1/tests/$3" 2>&1); then
        echo "clean: $2 $3"
    else
        printf 'FAILED: %s %s\n%s\n' "$2" "$3" "$(grep -v 'Host Frame' <<<"$log" | head -n 40)"
        return 1
    fi
}
export -f check

if [ $# = 0 ]; then
    mapfile -t programs < <(ctest --test-dir "$build" --show-only --label-regex gpu | sed -n 's/.*: \(.*\)\.cuda$/\1/p')
    set -- "${programs[@]}"
fi
for program; do
    printf '%s\n' "memcheck $program" "racecheck $program"
done | xargs --max-lines=1 --max-procs=4 bash -c 'check "$@"' check "$build"
