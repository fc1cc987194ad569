#!/usr/bin/env bash
# Opens each windowed example, and checks that it draws something that moves. Takes the folder of the built examples.
set -euo pipefail
# shellcheck source=scripts/screen.sh
source "$(dirname "$0")/screen.sh"
BEVY_ASSET_ROOT=$(realpath "$(dirname "$0")/..")
export BEVY_ASSET_ROOT
built=$demo
least_colours=3

grep -lE -- '--features demo' "$BEVY_ASSET_ROOT"/examples/*.rs >"$work/examples"
while read -r source; do
  demo="$built/$(basename "$source" .rs)"
  # shellcheck disable=SC2119
  open_demo </dev/null
  # Shaders may take a while to compile.
  for _ in $(seq 20); do
    world first
    sleep 2
    world second
    moved=$(changed_pixels first second)
    [ "$moved" -le 200 ] || break
  done
  close_demo
  echo "$(basename "$demo"): $moved pixels changed"
  [ "$moved" -gt 200 ]
done <"$work/examples"

"$built/headless_server" | grep 'the scout has arrived'
