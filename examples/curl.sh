#!/bin/sh
# Tracks faces through some images with curl alone, and prints one result a line.
#     examples/curl.sh frames/*.jpg
# SERVER is the server's address, and FOLLOWSPOT_API_KEY its key if it has one.
set -eu
server=${SERVER:-http://127.0.0.1:8000}
[ $# -gt 0 ] || { echo "Usage: $0 IMAGE..." >&2; exit 2; }

call() {
    # The key goes through a pipe, since other users can see a command's arguments.
    echo "Authorization: Bearer ${FOLLOWSPOT_API_KEY:-}" |
        curl --silent --show-error --fail-with-body --header @- "$@"
}

created=$(call --request POST "$server/v1/sessions") || { [ -z "$created" ] || echo "$created" >&2; exit 1; }
session=$server/v1/sessions/$(echo "$created" | sed 's/.*"id":"\([^"]*\)".*/\1/')
trap 'call --request DELETE "$session"' EXIT

for image in "$@"; do
    call --header "Content-Type: application/octet-stream" --data-binary "@$image" "$session/frames"
    echo
done
