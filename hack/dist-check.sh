#!/usr/bin/env bash
# Clones HEAD, then installs and runs both programs outside any checkout: from the archives that
# `make dist` builds there for this Linux machine, and with `go install`.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
export CACHE_DIR=${CACHE_DIR:-$root/.cache}
version=v0.0.0-check image=registry.example.net/provider

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

expect() {
  local want=$1 output
  shift
  output=$("$@")
  if [[ $output != *"$want"* ]]; then
    echo "dist-check: '$*' printed '$output', without '$want'" >&2
    exit 1
  fi
  echo "ok: $*"
}

git clone --quiet "file://$root" clone
make -C clone dist VERSION=$version IMAGE=$image PLATFORMS="linux/$(go env GOHOSTARCH)"
# With the flags of a release, this compiles nothing again.
GOBIN=$work/installed CGO_ENABLED=0 go -C clone install -trimpath -buildvcs=true ./cmd/...
commit=$(git -C clone rev-parse HEAD)
mv clone/dist release
rm -rf clone

(cd release && sha256sum --check --strict checksums.txt)
mkdir unpacked
for archive in release/*.tar.gz; do
  tar -xzf "$archive" -C unpacked
done

expect $version env -i PATH="$work/unpacked" machine-api-provider-cloudscale -version
expect $version env -i PATH="$work/unpacked" kubectl-cloudscale --version
expect CGO_ENABLED=0 go version -m unpacked/machine-api-provider-cloudscale
expect "vcs.revision=$commit" go version -m installed/machine-api-provider-cloudscale
expect machine-api-provider-cloudscale env -i PATH="$work/installed" machine-api-provider-cloudscale -version
expect cloudscale env -i PATH="$work/installed" kubectl-cloudscale --version
expect 2 grep -c "image: $image:$version$" release/install.yaml
sbom=$(echo release/machine-api-provider-cloudscale_*.cdx.json)
expect "$(sha256sum <unpacked/machine-api-provider-cloudscale | cut -c 1-64)" cat "$sbom"
expect "$(cat release/kubectl-cloudscale_*.tar.gz | sha256sum | cut -c 1-64)" cat release/krew-cloudscale.yaml
expect oci-layout tar -tf release/machine-api-provider-cloudscale_${version}_image.tar
