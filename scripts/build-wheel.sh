#!/usr/bin/env bash
# Builds an sdist, and from it a manylinux wheel, in dist/. `make wheel` runs it.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$PWD/build/wheel

# The wheel runs on any glibc and Python as new as those that it is built with, so these are old.
if [[ ! -e $work/tools/.ready ]]; then
    micromamba create --quiet --yes --prefix "$work/tools" --override-channels --channel conda-forge \
        python=3.10 pip gcc=12 sysroot_linux-64=2.17
    "$work/tools/bin/python" -m pip install --quiet auditwheel build patchelf wheel
    touch "$work/tools/.ready"
fi
export PATH=$work/tools/bin:$PATH
unset CC CFLAGS CPPFLAGS LDFLAGS LDSHARED # a flag such as -march=native must not reach other machines

rm -rf "$work/raw" dist/owleye-*
python -m build --quiet --outdir "$work/raw"

# The C code must run on PyTorch's OpenMP threads. So libgomp is not copied into the wheel, and the search path
# leads to PyTorch's, in place of the compiler's.
cd "$work/raw"
wheel unpack ./*.whl
root=$(echo owleye-*/)
find "$root" -name '*.so' | while read -r extension; do
    patchelf --set-rpath "\$ORIGIN/$(realpath -m --relative-to "$(dirname "$extension")" "$root/torch/lib")" \
        "$extension"
done
wheel pack "$root"
auditwheel repair --plat manylinux_2_17_x86_64 --only-plat --exclude libgomp.so.1 \
    --wheel-dir "$OLDPWD/dist" ./*.whl
mv ./*.tar.gz "$OLDPWD/dist"
