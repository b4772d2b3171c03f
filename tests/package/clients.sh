#!/bin/bash
# usage: clients.sh BUILD_FOLDER LIBRARY_SUBFOLDER
# Installs the build, moves the installed tree, and uses it from empty folders outside the checkout.
set -euxo pipefail
client=$(cd "$(dirname "$0")/client" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
prefix=$scratch/moved

"${CMAKE:=cmake}" --install "$1" --prefix "$scratch/installed"
mv "$scratch/installed" "$prefix"
"$prefix/bin/anyshape" devices
ldd "$prefix/bin/anyshape-wiener" | grep "libanyshape_fields.* => $prefix/"

cp -r "$client" "$scratch/by-cmake"
cd "$scratch/by-cmake"
"$CMAKE" -S . -B build -DCMAKE_PREFIX_PATH="$prefix"
"$CMAKE" --build build
build/convolve
build/fields

mkdir "$scratch/by-pkg-config"
cd "$scratch/by-pkg-config"
cp "$client"/*.c .
export PKG_CONFIG_PATH=$prefix/$2/pkgconfig
for pair in convolve:anyshape fields:anyshape_fields; do
    read -ra flags <<<"$(pkg-config --cflags --libs "${pair#*:}")"
    "${CC:=cc}" "${pair%:*}.c" "${flags[@]}" -o client
    LD_LIBRARY_PATH=$prefix/$2 ./client
done

# Each header stands alone, and needs nothing that was not installed.
find "$prefix/include" -name '*.h' -print0 |
    xargs -0 "$CC" -std=c11 -Wall -Wextra -Wpedantic -Werror -fsyntax-only -I"$prefix/include" -x c
