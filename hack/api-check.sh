#!/usr/bin/env bash
# Fails if the Go API breaks a program written against the released commit. Run it through `make api-check`.
set -euo pipefail
cd "$(dirname "$0")/.."
export LC_ALL=C

offered=(pkg config/monitoring test/cloudsim)
accepted=test/promise/accepted-api-changes.txt
release=$(cat test/promise/release)
module=$(go list -m)
apidiff=$CACHE_DIR/bin/apidiff

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

fail() {
  echo "$*" >&2
  exit 1
}

export_released_api() {
  local tree=$work/release
  git cat-file -e "$release^{commit}" ||
    fail "This clone lacks the released commit $release. Fetch its history: git fetch --unshallow"
  mkdir "$tree"
  git archive "$release" internal "${offered[@]}" | tar -x -C "$tree"
  # With today's dependencies, Kubernetes is not compiled a second time. The release adds those that have gone since.
  { cat go.mod && git show "$release:go.mod" | sed -n '/^require (/,/^)/p'; } >"$tree/go.mod"
  { cat go.sum && git show "$release:go.sum"; } >"$tree/go.sum"
  (cd "$tree" && GOFLAGS="${GOFLAGS:-} -mod=mod" "$apidiff" -m -w "$work/api" "$module")
  mv "$work/api" "$1"
}

# changes EXPORT MODULE prints one line for each incompatible change. apidiff exits 0 whatever it finds.
changes() {
  "$apidiff" -m -incompatible "$1" "$2" 2>"$work/log" >"$work/report" || fail "$(cat "$work/log")"
  sed -e '/^Ignoring internal package /d' -e 's/^- //' -e "s#$2/##g" "$work/report" | sort -u
}

# entries LIST prints the accepted changes. Each paragraph must begin with a comment that gives its reason.
entries() {
  awk '/^$/ { reason = 0; next }
    /^#/ { reason = 1; next }
    !reason { print FILENAME ":" FNR ": this entry has no reason above it" >"/dev/stderr"; exit 1 }
    { print }' "$1" | sort -u
}

# compare EXPORT MODULE LIST fails unless the changes are exactly those of the list.
compare() {
  local found listed new stale
  found=$(changes "$1" "$2") && listed=$(entries "$3") || return 1
  new=$(comm -23 <(echo "$found") <(echo "$listed"))
  stale=$(comm -13 <(echo "$found") <(echo "$listed"))
  if [ -n "$new" ]; then
    printf '%s\n' "These changes are incompatible with ${release:0:7}. Undo each, or if no outside program can" \
      "notice it, add its line to $3 under a reason:" "" "$new" ""
  fi
  if [ -n "$stale" ]; then
    printf '%s\n' "These lines of $3 match no change. Remove them:" "" "$stale" ""
  fi
  [ -z "$new$stale" ]
}

# Another apidiff might report in a way that lets everything pass.
notices_a_renamed_function() (
  mkdir -p "$work/sample/lib" && cd "$work/sample"
  echo 'module example.com/sample' >go.mod
  echo 'package lib; func Old() {}' >lib/lib.go
  "$apidiff" -m -w api example.com/sample
  echo 'package lib; func New() {}' >lib/lib.go
  : >none
  printf '%s\n' '# A reason.' './lib.Old: removed' >listed
  ! compare api example.com/sample none >/dev/null && compare api example.com/sample listed
)

# The consumer gets today's dependencies, and this checkout in place of a download.
run_consumer() {
  cp go.mod go.sum "$work/"
  go mod edit -module example.com/consumer -require "$module@v0.0.0" -replace "$module=$PWD" "$work/go.mod"
  go -C test/promise/consumer run -modfile "$work/go.mod" .
}

notices_a_renamed_function || fail "The comparison does not notice a renamed function."
released_api=$CACHE_DIR/api-$release-$(cat "$CACHE_DIR/apidiff.version")-$(go env GOVERSION)
[ -f "$released_api" ] || export_released_api "$released_api"
status=0
compare "$released_api" "$module" "$accepted" >&2 || status=1
run_consumer || fail "test/promise/consumer no longer works. It stands for other people's code: change the product."
[ $status = 0 ] && echo "The Go API is compatible with ${release:0:7}."
