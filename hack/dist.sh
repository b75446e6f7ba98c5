#!/usr/bin/env bash
# Builds a release into dist/. `make dist` supplies the arguments.
# usage: hack/dist.sh VERSION IMAGE OS/ARCH...
set -euo pipefail
cd "$(dirname "$0")/.."

fail() {
  echo "dist: $*" >&2
  exit 2
}

[ $# -ge 3 ] || fail "give a version, an image and at least one platform, such as linux/amd64"
version=$1 image=$2
shift 2
[[ $version =~ ^[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}$ ]] || fail "VERSION '$version' cannot be an image tag"
[[ $image =~ ^[a-z0-9][a-z0-9._:/-]*$ && ${image##*/} != *:* ]] || fail "IMAGE '$image' must be an image name without a tag"
for platform in "$@"; do
  grep -qxF "$platform" <<<"$(go tool dist list)" || fail "Go knows no platform '$platform'"
done

kubectl=${KUBEBUILDER_ASSETS:-${CACHE_DIR:-.cache}/bin}/kubectl
module=$(go list -m)

# The last release stays until this one is complete.
mkdir -p bin
work=$(mktemp -d bin/dist.XXXXXX)
trap 'rm -rf "$work"' EXIT
mkdir "$work/dist"

archive() {
  local program=$1 os=${2%/*} arch=${2#*/}
  local name=${program}_${version}_${os}_$arch
  echo "Building $name"
  mkdir "$work/$name"
  CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -trimpath \
    -ldflags "-s -w -X $module/internal/version.release=$version" -o "$work/$name/" "./cmd/$program"
  cp LICENSE "$work/$name/"
  (cd "$work/$name" && tar --owner=0 --group=0 --numeric-owner -czf "../dist/$name.tar.gz" -- *)
}

cat >"$work/kustomization.yaml" <<END
resources: [../../config/default]
images:
  - name: ghcr.io/mapi-cloudscale/machine-api-provider-cloudscale
    newName: "$image"
    newTag: "$version"
END
"$kubectl" kustomize "$work" >"$work/dist/install.yaml"

for platform in "$@"; do
  if [[ $platform == linux/* ]]; then
    archive machine-api-provider-cloudscale "$platform"
  fi
  archive kubectl-cloudscale "$platform"
done

(cd "$work/dist" && sha256sum -- * >../checksums.txt && mv ../checksums.txt .)
rm -rf dist
mv "$work/dist" dist
ls dist
