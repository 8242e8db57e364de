#!/usr/bin/env bash
# Prints the path of the last release's costatus. It is built once, from git history, into the user's cache.
set -euo pipefail
cd "$(dirname "$0")/.."

commit=$(<compat/last-release)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/costatus/releases
binary=$cache/$commit/costatus
if [[ -x $binary ]]; then
  echo "$binary"
  exit
fi

if ! git cat-file -e "$commit^{commit}" 2>/dev/null; then
  echo "The last release is built from commit $commit, which this checkout lacks." >&2
  echo "In a shallow clone, run: git fetch --unshallow" >&2
  exit 1
fi

echo "Building the release ${commit:0:7} into $cache (once)" >&2
mkdir -p "$cache"
work=$(mktemp -d "$cache/build.XXXXXX")
trap 'rm -rf "$work"' EXIT
git archive "$commit" | tar -x -C "$work"

# The release gets a build folder of its own, with a copy of the compiled dependencies. Our own crates are left out
# of the copy: they have the same file names in every commit, so cargo could take today's for the release's.
built=${CARGO_TARGET_DIR:-target}/debug
mkdir -p "$work/target/debug"
if [[ -d $built/deps ]]; then
  tar -c -C "$built" --format posix --exclude '*costatus*' --exclude 'e2e-*' .fingerprint build deps |
    tar -x -C "$work/target/debug"
fi

# With the workspace and its examples, the dependencies have the features that `make build` gives them.
"${CARGO:-cargo}" build --locked --manifest-path "$work/Cargo.toml" --target-dir "$work/target" \
  --workspace --bin costatus --examples >&2
mkdir -p "$cache/$commit"
mv "$work/target/debug/costatus" "$binary"
echo "$binary"
