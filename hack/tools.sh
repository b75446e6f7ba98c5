#!/usr/bin/env bash
# Installs the named tools into $CACHE_DIR/bin, unless the pinned version is there already.
# usage: hack/tools.sh kubernetes|controllers|prometheus|alertmanager|otlp-receiver|golangci-lint|apidiff|first-release ...
set -euo pipefail

KUBERNETES_VERSION=1.34
KUBERNETES_RELEASE=v$KUBERNETES_VERSION.1
: "${KUBERNETES_DOWNLOAD_URL:=https://dl.k8s.io/release}"
SETUP_ENVTEST_VERSION=release-0.22
GOLANGCI_LINT_VERSION=2.12.2
FIRST_RELEASE=710cad3

root=$(cd "$(dirname "$0")/.." && pwd)
mkdir -p "${CACHE_DIR:=$root/.cache}/bin"
cache=$(cd "$CACHE_DIR" && pwd)
bin=$cache/bin

work=$(mktemp -d "$cache/work.XXXXXX")
trap 'rm -rf "$work"' EXIT

have() { command -v "$1" >/dev/null; }

conda_install() {
  local prefix=$1
  shift
  rm -rf "$prefix"
  micromamba create --quiet --yes --prefix "$prefix" --override-channels -c conda-forge "$@"
}

# These programs only serve tests, so a short build matters more than fast code.
build_tool() {
  local module=$1
  shift
  go -C "$module" build -tags remove_all_sd,enable_kubernetes_sd \
    -gcflags='all=-N -l -dwarf=false' -ldflags='-s -w' -o "$work/bin/" "$@"
  mv -f "$work"/bin/* "$bin/"
}

install_kubernetes() {
  local assets
  if have micromamba; then
    conda_install "$cache/kubernetes" \
      "kubernetes-server=$KUBERNETES_VERSION" "kubernetes-client=$KUBERNETES_VERSION" etcd
    assets=$cache/kubernetes/bin
  else
    assets=$(go run "sigs.k8s.io/controller-runtime/tools/setup-envtest@$SETUP_ENVTEST_VERSION" \
      use "$KUBERNETES_VERSION.x" --bin-dir "$cache/envtest" -p path)
  fi
  ln -sf "$assets/etcd" "$assets/kube-apiserver" "$assets/kubectl" "$bin/"
}

# conda-forge's package has both programs. envtest's archives, and so most KUBEBUILDER_ASSETS, have neither.
install_controllers() {
  local program from=
  if "$cache/kubernetes/bin/kube-scheduler" --version 2>/dev/null | grep -qF "v$KUBERNETES_VERSION."; then
    from=$cache/kubernetes/bin
  elif have micromamba; then
    conda_install "$cache/controllers" "kubernetes-server=$KUBERNETES_VERSION"
    from=$cache/controllers/bin
  fi
  for program in kube-controller-manager kube-scheduler; do
    if [ -n "$from" ]; then
      ln -sf "$from/$program" "$bin/"
    else
      download_kubernetes "$program"
    fi
  done
}

download_kubernetes() {
  local program=$1 url
  url=$KUBERNETES_DOWNLOAD_URL/$KUBERNETES_RELEASE/bin/linux/$(go env GOHOSTARCH)/$program
  fetch "$url" "$work/$program"
  fetch "$url.sha256" "$work/$program.sha256"
  if [ "$(sha256sum <"$work/$program" | cut -c 1-64)" != "$(cut -c 1-64 "$work/$program.sha256")" ]; then
    echo "$url does not match its published checksum" >&2
    return 1
  fi
  chmod +x "$work/$program"
  mv -f "$work/$program" "$bin/"
}

# Go fetches, because a machine that has it may lack both curl and wget.
fetch() {
  go run "$root/hack/fetch.go" "$1" >"$2"
}

install_prometheus() {
  build_tool "$root/tools" github.com/prometheus/prometheus/cmd/{prometheus,promtool}
}

# Alertmanager embeds a web UI that its Go module does not contain, and does not compile with
# Prometheus' dependencies. So build a copy, with a blank page and its own go.mod.
install_alertmanager() {
  local module=github.com/prometheus/alertmanager ui
  go -C "$root/tools" mod download "$module"
  cp -R "$(go -C "$root/tools" list -m -f '{{.Dir}}' "$module")" "$work/alertmanager"
  chmod -R u+w "$work/alertmanager"
  for ui in elm mantine; do
    mkdir -p "$work/alertmanager/ui/app/dist/$ui"
    echo 'Built without the web UI.' >"$work/alertmanager/ui/app/dist/$ui/index.html"
  done
  build_tool "$work/alertmanager" ./cmd/alertmanager
}

# conda-forge has no collector. This shares most of its dependencies, and so its build, with Prometheus.
install_otlp-receiver() {
  build_tool "$root/tools" ./otlp-receiver
}

# The provider that took Machines out of their sets. Tests have it begin what today's must settle.
install_first-release() {
  mkdir "$work/release"
  git -C "$root" archive "$FIRST_RELEASE" | tar -x -C "$work/release"
  go -C "$work/release" build -buildvcs=false -o "$bin/first-release" ./cmd/machine-api-provider-cloudscale
}

install_apidiff() {
  GOBIN=$bin go -C "$root/tools" install golang.org/x/exp/cmd/apidiff
}

install_golangci-lint() {
  if have micromamba; then
    conda_install "$cache/golangci-lint" "golangci-lint=$GOLANGCI_LINT_VERSION"
    ln -sf "$cache/golangci-lint/bin/golangci-lint" "$bin/"
  else
    GOBIN=$bin go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$GOLANGCI_LINT_VERSION"
  fi
}

for tool in "$@"; do
  program=$tool
  case $tool in
    kubernetes)
      [ -z "${KUBEBUILDER_ASSETS:-}" ] || continue
      program=kube-apiserver version=$KUBERNETES_VERSION
      ;;
    controllers)
      assets=${KUBEBUILDER_ASSETS:-$work}
      [ ! -x "$assets/kube-scheduler" ] || [ ! -x "$assets/kube-controller-manager" ] || continue
      program=kube-scheduler version=$KUBERNETES_VERSION
      ;;
    prometheus | alertmanager)
      version=$(awk -v module="github.com/prometheus/$tool" '$1 == module { print $2 }' "$root/tools/go.mod")
      ;;
    otlp-receiver)
      version=$(awk '$1 == "go.opentelemetry.io/collector/receiver/otlpreceiver" { print $2 }' "$root/tools/go.mod")
      version+=-$(cksum <"$root/tools/otlp-receiver/main.go" | cut -d ' ' -f 1)
      ;;
    apidiff) version=$(awk '$1 == "golang.org/x/exp" { print $2 }' "$root/tools/go.mod") ;;
    first-release) version=$FIRST_RELEASE ;;
    golangci-lint) version=$GOLANGCI_LINT_VERSION ;;
    *)
      echo "unknown tool: $tool" >&2
      exit 2
      ;;
  esac
  stamp=$cache/$tool.version
  if [ -x "$bin/$program" ] && [ -f "$stamp" ] && [ "$(cat "$stamp")" = "$version" ]; then
    continue
  fi
  echo "Installing $tool $version into $bin (once)" >&2
  "install_$tool"
  echo "$version" >"$stamp"
done
