#!/usr/bin/env bash
# Remakes the manual's pictures from real runs. `make pictures` runs it on a throwaway server.
#
# It needs esctl on PATH, a cluster in ESCTL_URL with a catalogue behind the alias "products", which it migrates,
# and tmux, aha, chromium and pngquant.
set -euo pipefail

for program in tmux aha chromium pngquant; do
  command -v "$program" >/dev/null || { echo "pictures: install $program first" >&2; exit 1; }
done

repo=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
terminal() { tmux -u -f /dev/null -S "$work/tmux" "$@"; }
trap 'terminal kill-server 2>/dev/null; rm -rf "$work"' EXIT
cd "$work"
cp -R "$repo/examples/marketplace/queries" searches

# photograph WIDTH HEIGHT PICTURE saves the top of the page on standard input under docs/.
photograph() {
  cat >page.html
  local flags=(--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --hide-scrollbars --virtual-time-budget=1000 --user-data-dir="$work/browser")
  [ "$(id -u)" != 0 ] || flags+=(--no-sandbox) # Chromium does not start as root without it
  chromium "${flags[@]}" --window-size="$1,$2" --screenshot=page.png "file://$work/page.html" 2>browser.log ||
    { cat browser.log >&2; exit 1; }
  pngquant --force --nofs --strip --output "$repo/docs/$3" 128 page.png
}

columns=116

# photograph_terminal SESSION PICTURE saves what a terminal shows, without the empty rows at its end.
photograph_terminal() {
  local screen rows
  screen=$(terminal capture-pane -t "$1" -p -e)
  rows=$(wc -l <<<"$screen")
  photograph $((columns * 9 + 44)) $((rows * 20 + 40)) "$2" <<EOF
<!doctype html><meta charset="utf-8">
<style>
  body { margin: 20px; background: #16191f; color: #dde1e7 }
  pre { margin: 0; font: 15px/20px 'DejaVu Sans Mono', monospace }
  .bold { font-weight: bold } .red { color: #ff7b72 } .green { color: #7ee787 } .yellow { color: #e3b341 } .cyan { color: #79c0ff }
</style>
<pre>$(aha --no-header --stylesheet <<<"$screen")</pre>
EOF
}

esctl inspect --example -o html | photograph 1100 1360 report.png
esctl profile --from "$repo/examples/profile/response.json" -o html | photograph 1100 1200 images/profile.png

# top keeps 12 readings, so the load runs until its graphs are full.
esctl workload replay searches --target products --concurrency 4 --duration 30s --no-cache >/dev/null &
terminal new-session -d -s top -x $columns -y 24 'esctl top --interval 2s'
sleep 27
photograph_terminal top images/top.png
wait $!

esctl migrate plan products --nest attrs --to catalogue -q searches >/dev/null
cat >migration.sh <<'EOF'
step() { printf '\033[1;32m$\033[0m \033[1m%s\033[0m\n' "$*"; "$@"; }
step esctl migrate run plan.yaml && echo &&
  step esctl migrate compare plan.yaml && echo &&
  step esctl migrate cutover plan.yaml --yes && touch migrated
tmux wait-for -S finished
read -r
EOF
terminal new-session -d -s migration -x $columns -y 100 'bash migration.sh'
terminal wait-for finished
[ -e migrated ] || { terminal capture-pane -t migration -p >&2; exit 1; }
photograph_terminal migration images/migration.png
