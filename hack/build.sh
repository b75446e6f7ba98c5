#!/bin/sh
# Builds programs as they are released. The Dockerfile, the image, the archives and the image's test all call this.
# GOOS, GOARCH and GOFIPS140 come from the environment.
# usage: hack/build.sh VERSION FOLDER PACKAGE...
set -eu
version=$1 folder=$2
shift 2
CGO_ENABLED=0 exec go build -trimpath -tags kustomize_disable_go_plugin_support \
  -ldflags "-s -w -X $(go list -m)/internal/version.release=$version" -o "$folder/" "$@"
