#!/usr/bin/env bash
# tidy.sh BUILD_FOLDER [FILES]: clang-tidy on the project's C files, or on those given.
set -euo pipefail
build=$1
shift

# A file that this configuration leaves out, such as one for a missing library, has no flags to be checked with.
list_files() {
    git ls-files --cached --others --exclude-standard '*.c' | while read -r file; do
        if [[ $file == wasm/* ]] || grep -qF "/$file\"" "$build/compile_commands.json"; then
            echo "$file"
        fi
    done
}

# One file to a process: given several, clang-tidy 14 loses track of va_start after the first.
if [ $# -gt 0 ]; then printf '%s\n' "$@"; else list_files; fi |
    xargs --max-args=1 --max-procs="$(nproc)" clang-tidy --quiet -p "$build" 2> >(grep -v 'warnings\? generated' >&2)
