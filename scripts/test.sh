#!/usr/bin/env bash
# Installs what the tests need if it is missing, then runs the linters and every test.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/setup.sh

set -x
cargo fmt --all --check
ruff format --check .
ruff check .
mypy
cargo clippy --locked --workspace --all-targets -- -D warnings
cargo test --locked --workspace
cargo run --locked --profile soak -p sluice-soak -- slice
