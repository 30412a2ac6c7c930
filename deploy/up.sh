#!/bin/sh
# Brings up Redis, the server and the edge. --demo also publishes the example to an empty store.
set -eu
cd "$(dirname "$0")/.."

case "$*" in
"" | --demo) ;;
*) echo "usage: deploy/up.sh [--demo]" >&2 && exit 2 ;;
esac

# Only what is missing is added: a new token would lock out every edge that has the old one.
umask 077
touch .env
chmod 600 .env
[ -z "$(tail -c 1 .env)" ] || echo >>.env
for name in REJOINDER_ADMIN_TOKEN REJOINDER_READ_TOKEN REJOINDER_API_KEY; do
    if ! grep -Eq "^(export +)?$name *= *[^ ]" .env; then
        token=$(od -An -N32 -tx1 /dev/urandom | tr -d ' \n')
        echo "$name=${token:?no random bytes}" >>.env
    fi
done

if ! docker compose version >/dev/null 2>&1; then
    echo "error: this needs Docker with its compose plugin. \`make demo\` needs neither." >&2
    exit 1
fi
docker compose up --build --detach --wait

if [ "$*" = --demo ]; then
    # `run` shows the build's progress, and fails if the build does.
    docker compose --profile demo build demo
    docker compose --profile demo run --rm demo
else
    echo "The edge answers once a release is published: see docs/deployment.md."
fi
echo "The playground is at http://$(docker compose port edge 8000)/ and REJOINDER_API_KEY is in .env."
