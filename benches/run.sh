#!/usr/bin/env bash
# Builds sluice and runs the benchmark; see `benches/run.sh --help` and docs/performance.md.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/setup.sh
cargo build --release --locked
exec python3 benches/bench.py "$@"
