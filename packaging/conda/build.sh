#!/usr/bin/env bash
# The build of recipe.yaml.
set -euo pipefail

if [[ ! -e web/dist/index.html || ! -d third_party ]]; then
    echo "This is not the archive of 'scripts/package source'. In a checkout, run: scripts/package conda" >&2
    exit 1
fi

# The preloaded library is tested with the project's own flags, not with conda's.
unset CFLAGS CXXFLAGS
export LDFLAGS=-Wl,--as-needed

read -ra from_conda <<< "$CMAKE_ARGS"
cmake --preset release -C packaging/portable.cmake "${from_conda[@]}" -DCUDAToolkit_ROOT="$PREFIX" \
    -DCMAKE_FIND_ROOT_PATH="$PREFIX;$PWD/third_party"
cmake --build --preset release --parallel "$CPU_COUNT" --target parscope
cmake --install build/release --strip

# The environment is activated, not loaded as a module.
rm -r "$PREFIX/share/modulefiles"
# In a folder of its own, where it meets no other package's.
if [[ -e third_party/lib/libZydis.so ]]; then
    install -D --mode 644 --target-directory "$PREFIX/lib/parscope/bundled" third_party/lib/libZydis.so.*
fi
