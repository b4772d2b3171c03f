#!/usr/bin/env bash
# run.sh NAME [SECONDS [LIBFUZZER_OPTIONS]]: fuzzes one reader under AddressSanitizer and
# UndefinedBehaviorSanitizer, for ten minutes by default. Needs clang with libFuzzer.
#
# It starts from tests/fuzz/corpus/NAME and build/fuzz/corpus/NAME, and adds to the second. An input that fails is
# left in build/fuzz/failures. Once the fault is mended, it belongs in the first, which the tests replay.
set -euo pipefail
cd "$(dirname "$0")/../.."

name=${1:-}
if [ ! -f "tests/fuzz/fuzz_$name.c" ]; then
    echo "usage: $0 NAME [SECONDS [LIBFUZZER_OPTIONS]]" >&2
    echo "NAME is one of: $(basename -s .c tests/fuzz/fuzz_*.c | sed 's/^fuzz_//' | xargs)" >&2
    exit 2
fi
build=build/fuzz
options=(-max_total_time="${2:-600}" -timeout=25 -rss_limit_mb=2048 -entropic_scale_per_exec_time=1
    -print_final_stats=1 -artifact_prefix="$build/failures/$name-")
if [ -f "tests/fuzz/$name.dict" ]; then
    options+=(-dict="tests/fuzz/$name.dict")
fi

[ -f $build/build.ninja ] || cmake --preset asan -B $build --log-level=WARNING -DCMAKE_C_COMPILER=clang \
    -DANYSHAPE_SANITIZE=fuzzer-no-link,address,undefined -DANYSHAPE_CUDA=OFF -DANYSHAPE_WERROR=OFF
cmake --build $build --target "fuzz_$name"
mkdir -p "$build/corpus/$name" $build/failures
time "$build/tests/fuzz_$name" "${options[@]}" "${@:3}" "$build/corpus/$name" "tests/fuzz/corpus/$name"
