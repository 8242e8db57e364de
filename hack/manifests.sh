#!/usr/bin/env bash
# Writes the generated manifests, and no others. With --check, fails if they are out of date.
# Usage: hack/manifests.sh COSTATUS [--check]
set -euo pipefail
costatus=$1
check=${2:-}
root=$(dirname "$0")/../manifests/crds
header='# Generated from the Rust types by "make manifests". Do not edit.'

emit() {
  local file=$root/$1 text=$header$'\n'$2
  if [[ $check != --check ]]; then
    mkdir -p "$(dirname "$file")"
    printf '%s\n' "$text" >"$file"
  elif ! diff -u "$file" - <<<"$text"; then
    echo "manifests/crds/$1 is out of date; run: make manifests" >&2
    exit 1
  fi
}

ours=$("$costatus" crds)
all=$("$costatus" crds --with-openshift)
emit costatus/crds.yaml "$ours"
emit openshift-stand-ins/crds.yaml "${all#"$ours"$'\n---\n'}"
