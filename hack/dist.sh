#!/usr/bin/env bash
# Builds a release into dist/. `make dist` supplies the arguments.
# usage: hack/dist.sh VERSION IMAGE DOWNLOAD-URL OS/ARCH...
set -euo pipefail
cd "$(dirname "$0")/.."

fail() {
  echo "dist: $*" >&2
  exit 2
}

[ $# -ge 4 ] || fail "give a version, an image, a download URL and at least one platform, such as linux/amd64"
version=$1 image=$2 download_url=$3
shift 3
[[ $download_url =~ ^https://[^[:space:]\"\\]+$ ]] || fail "DOWNLOAD_URL '$download_url' must be an https URL"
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
  GOOS=$os GOARCH=$arch hack/build.sh "$version" "$work/$name" "./cmd/$program"
  go run ./hack/release sbom "$version" "$work/$name/$program" >"$work/dist/$name.cdx.json"
  cp LICENSE "$work/$name/"
  (cd "$work/$name" && tar --owner=0 --group=0 --numeric-owner -czf "../dist/$name.tar.gz" -- *)
}

krew_manifest() {
  local platform name
  cat <<END
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: cloudscale
spec:
  version: "$1"
  homepage: https://$module
  shortDescription: Check and explain Machines at cloudscale.ch
  description: Validates manifests, explains stuck Machines, adopts servers and reports on a fleet of OpenShift clusters.
  platforms:
END
  for platform in "${@:2}"; do
    name=kubectl-cloudscale_${version}_${platform/\//_}.tar.gz
    cat <<END
    - selector:
        matchLabels: {os: ${platform%/*}, arch: ${platform#*/}}
      uri: "$download_url/$name"
      sha256: "$(sha256sum <"$work/dist/$name" | cut -c 1-64)"
      bin: kubectl-cloudscale
END
  done
}

cat >"$work/kustomization.yaml" <<END
resources: [../../config/default]
images:
  - name: ghcr.io/mapi-cloudscale/machine-api-provider-cloudscale
    newName: "$image"
    newTag: "$version"
END
"$kubectl" kustomize "$work" >"$work/dist/install.yaml"

linux=()
for platform in "$@"; do
  if [[ $platform == linux/* ]]; then
    linux+=("$platform")
    archive machine-api-provider-cloudscale "$platform"
  fi
  archive kubectl-cloudscale "$platform"
done
if [ ${#linux[@]} -gt 0 ]; then
  echo "Building the image"
  go run ./hack/release image "$version" "${linux[@]}" >"$work/dist/machine-api-provider-cloudscale_${version}_image.tar"
fi
# krew takes only semantic versions.
if [[ $version =~ ^v[0-9]+\.[0-9]+\.[0-9]+ ]]; then
  krew_manifest "$version" "$@" >"$work/dist/krew-cloudscale.yaml"
else
  krew_manifest "v0.0.0-g${version//[._]/-}" "$@" >"$work/dist/krew-cloudscale.yaml"
fi

(cd "$work/dist" && sha256sum -- * >../checksums.txt && mv ../checksums.txt .)
rm -rf dist
mv "$work/dist" dist
ls dist
