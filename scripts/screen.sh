# shellcheck shell=bash
# Sourced by scripts that work a program on a virtual screen. They take its path as their argument.

if [ -z "${ON_VIRTUAL_SCREEN:-}" ]; then
  ON_VIRTUAL_SCREEN=1 exec xvfb-run -a -s "-screen 0 1280x720x24" "$0" "$@"
fi
demo=$(realpath "${1:?give the path of what was built}")
work=$(mktemp -d)
running=
trap '[ -z "$running" ] || kill "$running"; rm -r "$work"' EXIT

shot() { import -window root "$@"; }
world() { shot -crop 700x680+280+20 +repage "$work/$1.png"; }
changed_pixels() { convert "$work/$1.png" "$work/$2.png" -fuzz 6% -metric AE -compare -format '%[distortion]' info:; }

# Starts the demo in a folder of its own, and waits until it has drawn its world.
# It counts the colours on the screen, of which a simple program may have fewer.
open_demo() {
  (cd "$work" && NO_COLOR=1 exec "$demo" "$@") >"$work/log" 2>&1 &
  running=$!
  for _ in $(seq 120); do
    sleep 0.5
    kill -0 "$running" || break
    [ "$(shot -crop 700x680+280+20 -format %k info:)" -lt "${least_colours:-30}" ] || return 0
  done
  cat "$work/log"
  echo "the demo drew nothing with $*" >&2
  exit 1
}

# Fails if the demo has died or logged an error.
close_demo() {
  if ! kill "$running" || grep -qE 'ERROR|panicked' "$work/log"; then
    cat "$work/log"
    exit 1
  fi
  wait "$running" || true
  running=
}

click() { xdotool mousemove "$1" "$2" sleep 0.5 click 1; }
