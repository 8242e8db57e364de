#!/usr/bin/env bash
# Prints a folder that holds prometheus and promtool. If PATH has no such folder, installs both once into the
# user's cache. That needs no root and starts no service.
set -euo pipefail

has_both() { [[ -x $1/prometheus && -x $1/promtool ]]; }

cache=${XDG_CACHE_HOME:-$HOME/.cache}/costatus
for folder in "${COSTATUS_TOOLS:-}" "$(dirname "$(command -v promtool || echo /none/promtool)")" "$cache/prometheus"; do
  if [[ -n $folder ]] && has_both "$folder"; then
    echo "$folder"
    exit
  fi
done

from_apt() {
  # Lists of its own, as the system's may be empty or old.
  local apt=(apt-get -qq -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD/cache"
    -o Debug::NoLocking=1 -o "APT::Sandbox::User=$(id -un)")
  mkdir -p lists/partial cache/archives/partial
  "${apt[@]}" update
  # Newer releases have promtool in a package of its own.
  for package in prometheus promtool; do
    if [[ ! -x root/usr/bin/$package ]]; then
      "${apt[@]}" download "$package"
      dpkg -x "$package"_*.deb root
    fi
  done
  mv root/usr/bin/{prometheus,promtool} prometheus/
}

from_release() {
  local version=2.53.4 arch name
  arch=$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')
  name=prometheus-$version.$(uname -s | tr '[:upper:]' '[:lower:]')-$arch
  curl -fsSL --retry 3 --remote-name-all \
    "https://github.com/prometheus/prometheus/releases/download/v$version/"{"$name.tar.gz",sha256sums.txt}
  grep -F " $name.tar.gz" sha256sums.txt >sum
  if command -v sha256sum >/dev/null; then sha256sum -c sum; else shasum -a 256 -c sum; fi
  tar -xzf "$name.tar.gz"
  mv "$name"/{prometheus,promtool} prometheus/
}

echo "Installing Prometheus into $cache/prometheus (once)" >&2
mkdir -p "$cache"
work=$(mktemp -d "$cache/download.XXXXXX")
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir prometheus
if command -v apt-get >/dev/null; then from_apt >&2; else from_release >&2; fi
# Each move is atomic, so two runs at once do no harm.
mkdir -p "$cache/prometheus"
mv -f prometheus/* "$cache/prometheus/"
echo "$cache/prometheus"
