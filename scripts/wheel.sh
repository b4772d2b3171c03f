#!/usr/bin/env bash
# wheel.sh TOOLS FOLDER [PIP_OPTIONS]: builds the wheel for others to install, from the current folder into FOLDER.
# TOOLS is the environment that need_wheel_tools makes. Its compiler links against an older C library than this
# machine's, so the wheel runs wherever PyTorch's do, and auditwheel refuses it if that is not so.
set -euo pipefail
tools=$1 folder=$2
shift 2
machine=$(uname -m)
plain=$(mktemp -d)
trap 'rm -rf "$plain"' EXIT

export PATH=$tools/bin:$PATH CC=$machine-conda-linux-gnu-gcc
# The compiler's spec file would make the binaries seek their libraries in TOOLS. Its built-in specs do not.
"$CC" -dumpspecs >"$plain/specs"
export LDFLAGS=-specs=$plain/specs

python -m pip wheel --quiet --no-deps --no-build-isolation --wheel-dir "$plain" "$@" .
auditwheel repair --plat "manylinux_2_28_$machine" --only-plat --wheel-dir "$folder" "$plain"/*.whl
