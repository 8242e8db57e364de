#!/usr/bin/env bash
# Checks each of the library's features alone, as a crate outside the workspace that uses OpenSSL would build it.
# It needs OpenSSL's headers and pkg-config.
set -euo pipefail
cargo=${CARGO:-cargo}
cd "$(dirname "$0")/.."
repository=$PWD
CARGO_TARGET_DIR=$(realpath -m "${CARGO_TARGET_DIR:-target}")
export CARGO_TARGET_DIR
features=$(sed -n '/^\[features]/,/^$/s/^\([a-z-]*\) = .*/\1/p' crates/costatus-manager/Cargo.toml | grep -vx default)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

mkdir src
touch src/lib.rs
cp "$repository/Cargo.lock" .
cat >Cargo.toml <<TOML
[package]
name = "features"
version = "0.1.0"
edition = "2024"

[dependencies]
costatus-manager = { path = "$repository/crates/costatus-manager", default-features = false }
k8s-openapi = { version = "0.29", features = ["v1_34"] }
kube = { version = "5.3", default-features = false, features = ["openssl-tls"] }

[profile.dev]
debug = false
TOML

for feature in "" $features; do
  echo "== ${feature:-No feature}"
  flags=(--quiet --features "${feature:+costatus-manager/$feature}")
  $cargo check "${flags[@]}" 2>&1 | tee log
  if grep -q '^warning' log; then
    exit 1
  fi
  $cargo tree "${flags[@]}" --prefix none >tree
  grep -q '^openssl ' tree
  if [[ $feature != rustls-tls ]] && grep -E 'rustls|^ring ' tree; then
    echo "rustls is in the tree" >&2
    exit 1
  fi
done
echo "Each feature builds alone, and only rustls-tls brings rustls."
