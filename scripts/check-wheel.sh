#!/usr/bin/env bash
# Installs the wheel in dist/ as a user with no compiler would, and runs it outside the checkout.
# The argument is the Python to use. `make wheel` runs it.
set -euo pipefail
cd "$(dirname "$0")/.."
checkout=$PWD
outside=$(mktemp -d)
trap 'rm -rf "$outside"' EXIT
"${1:-python3}" -m venv "$outside/env"
cd "$outside"
unset PYTHONPATH
export PATH=$outside/env/bin:$PATH

pip install --quiet --only-binary :all: --constraint "$checkout/constraints.txt" "$checkout"/dist/owleye-*.whl
owleye demo

echo "Comparing the installed files with the checkout's"
diff <(git -C "$checkout" ls-files owleye | grep -v '\.[ch]$' | sort) \
    <(cd env/lib/python*/site-packages && find owleye* -type f | grep -Ev '\.(so|pyc)$|\.dist-info/' | sort)

# A copy, because the checkout's pytest settings would import the checkout's package.
pip install --quiet --constraint "$checkout/constraints.txt" pytest
cp "$checkout/tests/test_openmp.py" .
OWLEYE_OPENMP=required pytest --quiet test_openmp.py
