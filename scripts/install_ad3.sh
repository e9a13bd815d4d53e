#!/usr/bin/env bash
# Installs AD3, a peer in the benchmarks. The C++ that Cython wrote for its release is
# too old for Python 3.11, so it is written again before the build.
set -euo pipefail
python=$(cd "$(dirname "$0")/.." && pwd)/.venv/bin/python
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

"$python" -m pip install --quiet --target tools "cython<3"
"$python" -m pip download --quiet --no-deps --no-build-isolation --no-binary ad3 ad3==2.2.1
tar -xf ad3-2.2.1.tar.gz
PYTHONPATH=tools "$python" -m cython --cplus ad3-2.2.1/python/ad3/*.pyx
"$python" -m pip install --quiet ./ad3-2.2.1
