#!/usr/bin/env bash
# Runs today's test/promise on the programs and source of a commit, and keeps what they show as the golden files.
# Run it through `make pin RELEASE=...`.
set -euo pipefail
cd "$(dirname "$0")/.."

release=$(git rev-parse --verify "${1:?usage: make pin RELEASE=COMMIT}^{commit}")
# A fixed place lets Go's build cache serve a second run.
tree=$CACHE_DIR/pin
rm -rf "$tree"
mkdir "$tree"
trap 'rm -rf "$tree"' EXIT

git archive "$release" | tar -x -C "$tree"
rm -rf "$tree/test/promise"
cp -R test/promise "$tree/test/"
echo "$release" >"$tree/test/promise/release"
# The first release kept its error classes in an internal package.
[ -d "$tree/pkg/fault" ] || sed -i 's#/pkg/fault"#/internal/fault"#' "$tree"/test/promise/*.go

# The checks may import a module that the release does not.
cat go.sum >>"$tree/go.sum"
env -u PROVIDER_BINARY GOFLAGS="${GOFLAGS:-} -mod=mod" go -C "$tree" test -vet=off -count=1 ./test/promise -update
cp -R "$tree/test/promise/testdata" "$tree/test/promise/release" test/promise/
echo "Pinned ${release:0:7}. Review test/promise/testdata, and run 'make api-check'."
