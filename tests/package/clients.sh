#!/bin/bash
# usage: clients.sh BUILD_FOLDER LIBRARY_SUBFOLDER
# Installs the build, moves the installed tree, and uses it from empty folders outside the checkout.
set -euxo pipefail
fixtures=$(cd "$(dirname "$0")/../compat/v1" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
prefix=$scratch/moved

"${CMAKE:=cmake}" --install "$1" --prefix "$scratch/installed"
mv "$scratch/installed" "$prefix"
"$prefix/bin/anyshape" devices
if [ -e "$1/bin/anyshape-compiler" ]; then
    "$prefix/bin/anyshape" devices --json | grep -F "$(realpath "$prefix")/bin/anyshape-compiler"
fi
ldd "$prefix/bin/anyshape-wiener" | grep "libanyshape_fields.* => $prefix/"

mkdir "$scratch/user"
cd "$scratch/user"
cp "$fixtures"/c/* "$fixtures"/files/* .
"$CMAKE" -S . -B build -DCMAKE_PREFIX_PATH="$prefix"
"$CMAKE" --build build
for client in session model arrays atomics fields; do
    "build/$client"
done

export PKG_CONFIG_PATH=$prefix/$2/pkgconfig
for pair in session:anyshape fields:anyshape_fields; do
    read -ra flags <<<"$(pkg-config --cflags --libs "${pair#*:}")"
    "${CC:=cc}" "${pair%:*}.c" "${flags[@]}" -lm -o client
    LD_LIBRARY_PATH=$prefix/$2 ./client
done

# Each header stands alone, and needs nothing that was not installed.
find "$prefix/include" -name '*.h' -print0 |
    xargs -0 "$CC" -std=c11 -Wall -Wextra -Wpedantic -Werror -fsyntax-only -I"$prefix/include" -x c
