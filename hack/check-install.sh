#!/usr/bin/env bash
# Checks the three ways to get costatus, each outside the checkout.
# Usage: hack/check-install.sh DEVCLUSTER ARCHIVE
set -euo pipefail
devcluster=$(realpath "$1")
archive=$(realpath "$2")
cargo=${CARGO:-cargo}
cd "$(dirname "$0")/.."
checkout=$PWD
repository=file://$PWD
revision=$(git rev-parse HEAD)
# Sharing the build folder spares compiling the dependencies again. But cargo takes what is built there for
# current, whatever the git checkout holds. So the libraries must have been built from HEAD, and the binary must go.
if [[ -n $(git status --porcelain -- crates Cargo.toml Cargo.lock) ]]; then
  echo "the checks install HEAD: commit your changes to the crates first" >&2
  exit 1
fi
$cargo clean --quiet --release --package costatus
CARGO_TARGET_DIR=$(realpath -m "${CARGO_TARGET_DIR:-target}")
export CARGO_TARGET_DIR
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

mkdir "$work/archive"
cd "$work"

echo "== The archive"
tar -xzf "$archive" -C archive --strip-components 1
bash -n archive/completions/costatus.bash
"$("$devcluster" tools)/kubectl" kustomize archive/manifests/overlays/kubernetes >/dev/null
"$devcluster" demo --bundles archive/manifests/bundles archive/costatus

echo "== cargo install"
$cargo install --locked --git "$repository" --rev "$revision" --root installed costatus
"$devcluster" demo --bundles archive/manifests/bundles installed/bin/costatus

echo "== A new crate that uses the library"
"$checkout/hack/check-new-crate.sh"

echo "The archive, cargo install and the library all work."
