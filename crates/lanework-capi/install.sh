#!/bin/sh
# Installs the header, the libraries, and the pkg-config and CMake files, on Linux. The prefix can be moved later.
set -eu
if [ $# -lt 1 ] || [ $# -gt 2 ] || [ -z "$1" ] || [ "${1#-}" != "$1" ]; then
    echo "usage: $0 PREFIX [FOLDER OF THE BUILT LIBRARIES]" >&2
    exit 2
fi
crate=$(dirname "$0")
prefix=$1
built=${2:-${CARGO_TARGET_DIR:-target}/release}
if [ ! -f "$built/liblanework_capi.so" ]; then
    echo "$built has no liblanework_capi.so: run 'cargo build --release -p lanework-capi' here first" >&2
    exit 1
fi
version=$(sed -n 's/^#define LANEWORK_VERSION "\(.*\)"$/\1/p' "$crate/include/lanework.h")
cmake=$prefix/lib/cmake/Lanework

install -d "$prefix/include" "$prefix/lib/pkgconfig" "$cmake"
install -m 644 "$crate/include/lanework.h" "$prefix/include"
if [ -f "$built/liblanework_capi.a" ]; then
    install -m 644 "$built/liblanework_capi.a" "$prefix/lib/liblanework.a"
fi
install -m 755 "$built/liblanework_capi.so" "$prefix/lib/liblanework.so.0"
ln -sf liblanework.so.0 "$prefix/lib/liblanework.so"
install -m 644 "$crate/package/LaneworkConfig.cmake" "$cmake"
sed "s/@VERSION@/$version/" "$crate/package/LaneworkConfigVersion.cmake.in" >"$cmake/LaneworkConfigVersion.cmake"
sed "s/@VERSION@/$version/" "$crate/package/lanework.pc.in" >"$prefix/lib/pkgconfig/lanework.pc"
