#!/usr/bin/env bash
# Builds dist/segments: CPython, the C libraries and all the bytecode in one static executable. Needs Debian 12.
set -euo pipefail
cd "$(dirname "$0")/.."

work="$PWD/build/standalone"
python=/usr/bin/python3.11  # the bytecode must be that of the libpython that is linked
most_bytes=$((25 << 20))
# Code from these packages goes into the executable, so their licences do too.
linked=(libpython3.11-dev libc6-dev libgcc-12-dev libstdc++-12-dev libexpat1-dev zlib1g-dev libbz2-dev
        liblzma-dev liblz4-dev libzstd-dev libsnappy-dev libxxhash-dev)
tools=(gcc dpkg-dev python3.11 python3-pip python3-setuptools)
# Debian builds these modules of CPython as shared libraries, which a static executable cannot load.
modules=(_bz2module _contextvarsmodule _json _lzmamodule _queuemodule _typingmodule mmapmodule resource termios
         cjkcodecs/{multibytecodec,_codecs_{cn,hk,iso2022,jp,kr,tw}})

as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }

install_packages() {
    local package missing=()
    for package in "${linked[@]}" "${tools[@]}"; do
        [ "$(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
    done
    if [ ${#missing[@]} -gt 0 ] || [ -z "$(debian_sources)" ]; then
        as_root apt-get update -qq
        as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
    fi
}

debian_sources() {
    apt-get indextargets --format 'deb-src $(REPO_URI) bookworm main' 'Codename: bookworm' 'Origin: Debian' | sort -u
}

# apt gets lists of its own here, so that the machine's settings stay as they are.
fetch_cpython() (
    rm -rf "$work/apt" && mkdir -p "$work/apt/lists/partial" && cd "$work/apt"
    debian_sources >sources.list
    options=(-qq -o Dir::Etc::SourceList="$PWD/sources.list" -o Dir::Etc::SourceParts=- -o Dir::Cache="$PWD"
             -o Dir::State::Lists="$PWD/lists" -o APT::Sandbox::User="$(id -un)")
    apt-get "${options[@]}" update
    apt-get "${options[@]}" source python3.11 >/dev/null
    mv python3.11-*/Modules "$work/Modules"
    rm -rf "$work/apt"
)

if ! grep -qsx VERSION_CODENAME=bookworm /etc/os-release; then
    echo "The executable is built on Debian 12. docs/standalone.md shows how to do that in a container." >&2
    exit 1
fi
install_packages
[ -d "$work/Modules" ] || fetch_cpython
rm -rf "$work"/{objects,packages,crc32c} && mkdir -p "$work/objects" dist

"$python" -I -X no_debug_ranges standalone/freeze.py "$work" "${linked[@]}"

PYTHONPATH="$work/packages" "$python" -W ignore setup.py \
    -q build_ext --build-temp "$work/objects" --build-lib "$work/objects"

root=$PWD
cd "$work/objects"
compile=(gcc -c -DNDEBUG -I/usr/include/python3.11)
printf '../Modules/%s.c\n' "${modules[@]}" |
    xargs -P "$(nproc)" -n 4 "${compile[@]}" -O2 -fwrapv -DPy_BUILD_CORE_BUILTIN -I/usr/include/python3.11/internal
"${compile[@]}" -O3 ../crc32c/*/src/crc32c/ext/*.c
for loop in build/cython/logparse/loops/*.o; do  # Cython gives each its own copy of the same helpers
    objcopy --wildcard --keep-global-symbol='PyInit_*' "$loop" "${loop##*/}"
done
printf 'LOOP(%s)\n' $(basename -s .abi3.so logparse/loops/*.so) >../loops.h
"${compile[@]}" -O2 -Wall -Werror -I.. -Wa,-I.. "$root"/standalone/*.c
# The linker warns of each glibc function that could load a shared library. We call only those that
# look up a user, and main.c keeps them from loading one.
libraries=(-lpython3.11 -lexpat -lz -lbz2 -llzma -llz4 -lzstd -lsnappy -lxxhash -lstdc++ -lm)
gcc -static -s -Wl,--gc-sections -o segments ./*.o "${libraries[@]}" 2>link.log || { cat link.log >&2; exit 1; }

bytes=$(stat -c %s segments)
if [ "$bytes" -gt "$most_bytes" ]; then
    echo "The executable has $bytes bytes, and may have $most_bytes. Add to LEFT_OUT in standalone/freeze.py." >&2
    exit 1
fi
./segments --version
mv segments "$root/dist/segments"
echo "dist/segments has $bytes bytes."
