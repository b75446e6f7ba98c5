#!/usr/bin/env bash
# usage: hack/soak.sh DURATION [SEED]; DURATION is a number with s, m or h.
set -euo pipefail
cd "$(dirname "$0")/../cmd/machine-api-provider-cloudscale/internal/model"
model=../../../../bin/model.test
batch=50

if [ -n "${2:-}" ]; then
  exec "$model" -rapid.seed="$2" -rapid.checks=1 -rapid.v -test.v
fi
if ! [[ $1 =~ ^([1-9][0-9]*)([smh])$ ]]; then
  echo "DURATION must be like 90s, 30m or 2h, not '$1'" >&2
  exit 2
fi
case ${BASH_REMATCH[2]} in s) unit=1 ;; m) unit=60 ;; h) unit=3600 ;; esac
end=$((BASH_REMATCH[1] * unit))

histories=0
while ((SECONDS < end)); do
  seed=$(((RANDOM << 30 | RANDOM << 15 | RANDOM) + 1))
  echo "$((SECONDS / 60)) min, $histories histories held; going on from seed $seed"
  if ! output=$("$model" -rapid.seed="$seed" -rapid.checks=$batch 2>&1); then
    echo "$output"
    echo "Replay with: make soak SEED=$(sed -n 's/.*-rapid\.seed=\([0-9]*\).*/\1/p' <<<"$output" | head -n 1)"
    exit 1
  fi
  histories=$((histories + batch))
done
echo "Found nothing in $histories histories over $((SECONDS / 60)) minutes."
