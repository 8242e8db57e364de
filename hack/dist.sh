#!/usr/bin/env bash
# Packs dist/costatus with its completions, the manifests and the docs, and prints the archive's path.
set -euo pipefail
shopt -s nullglob
cd "$(dirname "$0")/.."

version=$(dist/costatus --version)
name=costatus-${version##* }-$(uname -s | tr '[:upper:]' '[:lower:]')-$(uname -m)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

mkdir -p "$stage/$name/completions"
cp -R dist/costatus manifests docs LICENSE ./*.md "$stage/$name/"
dist/costatus completion bash >"$stage/$name/completions/costatus.bash"
dist/costatus completion zsh >"$stage/$name/completions/_costatus"
dist/costatus completion fish >"$stage/$name/completions/costatus.fish"
tar -czf "dist/$name.tar.gz" -C "$stage" --owner=0 --group=0 --numeric-owner "$name"
(cd dist && sha256sum "$name.tar.gz" >"$name.tar.gz.sha256")
echo "dist/$name.tar.gz"
