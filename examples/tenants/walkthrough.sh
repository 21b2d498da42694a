#!/usr/bin/env bash
# The multi-tenant case from one shared index to pools and own indices. `make demo-tenants` runs it on a throwaway server.
#
# It needs esctl and tenantstore on PATH, and a cluster in ESCTL_URL. It makes a store behind the alias $1
# (default "products"), in which each tenant has a filtered alias, and splits it.
set -euo pipefail

alias=${1:-products}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

step() {
  printf '\n$ %s\n\n' "$*"
  "$@"
}

store() {
  tenantstore -alias "$alias" -tenants "${TENANTS:-2000}" -products "${PRODUCTS:-300000}" -searches "${SEARCHES:-300}" "$1"
}

store load

# Every tenant's search visits every shard. At this size, the few largest tenants get an index each.
step esctl plan tenants "$alias" --by tenant_id --own-above "${OWN_ABOVE:-2mb}" --pools 4 --out tenants.json

# The application keeps writing through the tenants' aliases until its input is closed.
mkfifo writing
store write <writing >written.txt &
writer=$!
exec 3>writing

step esctl migrate plan "$alias" --tenants tenants.json --out plan.yaml
step esctl migrate run plan.yaml
step esctl migrate status plan.yaml
step esctl migrate cutover plan.yaml --yes --max-block "${MAX_BLOCK:-10s}"

exec 3>&-
wait "$writer"
printf '\n%s\n\nTiming the same searches and writes on both layouts.\n' "$(cat written.txt)"
store measure
