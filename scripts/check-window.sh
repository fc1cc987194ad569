#!/usr/bin/env bash
# Opens each scene in a real window, clicks an overlay's toggle, and checks that the world's picture changes.
set -euo pipefail
# shellcheck source=scripts/screen.sh
source "$(dirname "$0")/screen.sh"

for scene in lakes race search flow influence stampede; do
  open_demo --scene "$scene" --agents 200
  sleep 3
  # Scenes move by themselves, so the toggle must change far more than the same wait does.
  world first
  sleep 2.5
  world second
  click 1075 98 # Components
  sleep 2
  world toggled
  close_demo
  by_itself=$(changed_pixels first second)
  by_toggle=$(changed_pixels second toggled)
  echo "$scene: $by_itself pixels change by themselves, $by_toggle with the toggle"
  [ "$by_toggle" -gt $((2 * by_itself + 20000)) ]
done

status=0
"$demo" --map "$work/missing.map" 2>"$work/log" || status=$?
[ "$status" = 1 ]
[ "$(wc -l <"$work/log")" = 1 ]
