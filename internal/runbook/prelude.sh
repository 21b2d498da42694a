#!/bin/sh
# Written by esctl plan. Read it before you run it. It needs curl, and connects with ESCTL_URL,
# ESCTL_USERNAME and ESCTL_PASSWORD or ESCTL_API_KEY, and ESCTL_CA_FILE.
set -eu
: "${ESCTL_URL:?must name the cluster}"

# curl reads its options from a descriptor, so that no secret shows in the process list.
option() { printf '%s = "%s"\n' "$1" "$(printf %s "$2" | sed 's/[\\"]/\\&/g')"; }
options() {
  option url "${ESCTL_URL%/}$1"
  [ -z "${ESCTL_CA_FILE:-}" ] || option cacert "$ESCTL_CA_FILE"
  case ${ESCTL_API_KEY:-} in
    '') [ -z "${ESCTL_USERNAME:-}" ] || option user "$ESCTL_USERNAME:${ESCTL_PASSWORD:-}" ;;
    *:*) option header "Authorization: ApiKey $(printf %s "$ESCTL_API_KEY" | base64 | tr -d '\n')" ;;
    *) option header "Authorization: ApiKey $ESCTL_API_KEY" ;;
  esac
}

request() {
  echo "$1 $2" >&2
  reply=$(curl -sS -g -X "$1" -H 'Content-Type: application/json' --data-binary @- \
    -w ' %{http_code}' --config /dev/fd/3 3<<OPTIONS
$(options "$2")
OPTIONS
  )
  case $reply in
    *'"acknowledged":false'* | *'"errors":true'* | *'"timed_out":true'* | *'"failures":[{'*) ;;
    *' '2??) return ;;
  esac
  printf 'failed: %s\n' "$reply" >&2
  exit 1
}

absent() { (request GET "$1" </dev/null) 2>&1 | grep -q ' 404$'; }
