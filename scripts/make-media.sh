#!/usr/bin/env bash
# Records the README's animation and stills into docs/media. Needs ffmpeg, and what .ci/run installs.
set -euo pipefail
# shellcheck source=scripts/screen.sh
source "$(dirname "$0")/screen.sh"
media="$(dirname "$0")/../docs/media"

open_demo --scene lakes
ffmpeg -loglevel error -f x11grab -draw_mouse 0 -framerate 10 -video_size 740x660 -i "$DISPLAY+262,30" -t 21 \
  -c:v libx264rgb -preset ultrafast -qp 0 "$work/lakes.mkv"
close_demo
ffmpeg -loglevel error -y -i "$work/lakes.mkv" -vf \
  'setpts=PTS/1.4,fps=12,split[a][b];[a]palettegen=96[p];[b][p]paletteuse=dither=none:diff_mode=rectangle' "$media/lakes.gif"

for still in race:14 flow:6 influence:11 stampede:14; do
  open_demo --scene "${still%:*}"
  sleep "${still#*:}"
  shot -quality 82 "$media/${still%:*}.jpg"
  close_demo
done
du -cb "$media"/*
