#!/usr/bin/env bash
# Checks what the image holds, and plays the demo with the operator running from it, as the image's user.
# Usage: hack/check-image.sh DEVCLUSTER IMAGE
set -euo pipefail

# The demo calls this script again as its operator, with a KUBECONFIG of its choosing.
if [[ $1 == --in ]]; then
  exec buildah run --network host --volume "$KUBECONFIG:/kubeconfig:ro" --env KUBECONFIG=/kubeconfig \
    "$2" -- /costatus "${@:3}"
fi

container=$(buildah from --pull-never "$2")
trap 'buildah rm "$container" >/dev/null' EXIT

user=$(buildah inspect --format '{{.OCIv1.Config.User}}' "$container")
[[ $user =~ ^[1-9][0-9]*(:|$) ]] || { echo "the image's user is '$user', not a number above 0" >&2; exit 1; }

# shellcheck disable=SC2016
list=(sh -c 'cd "$(buildah mount "$0")" && find . ! -type d | sort' "$container")
[[ $EUID == 0 ]] || list=(buildah unshare "${list[@]}")
diff <("${list[@]}") <(cd "$(dirname "$0")/../manifests" && { find ./bundles -type f; echo ./costatus; } | sort)

"$1" demo --bundles /bundles "$0" --in "$container"
