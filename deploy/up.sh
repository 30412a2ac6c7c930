#!/bin/sh
# Brings up Redis, the server and the edge.
#   --demo        also publishes the example to an empty store
#   --edges N     starts that many edges, and not as many as there were
#   --cache-demo  instead runs `rejoinder cache-demo` in a container, and leaves its page in work/
set -eu
cd "$(dirname "$0")/.."

usage() {
    echo "usage: deploy/up.sh [--demo] [--edges N] | --cache-demo" >&2
    exit 2
}

demo='' edges=''
if [ "$*" = --cache-demo ]; then
    demo=cache && shift
fi
while [ $# -gt 0 ]; do
    case "$1" in
    --demo) demo=example ;;
    --edges)
        edges=${2-}
        case "$edges" in "" | 0* | *[!0-9]*) usage ;; esac
        shift
        ;;
    *) usage ;;
    esac
    shift
done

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

if [ "$demo" = cache ]; then
    mkdir -p work
    docker compose build builder
    docker compose run --rm --no-deps --user "$(id -u):$(id -g)" -v "$PWD/work:/data" builder cache-demo
    echo "On this machine, that is work/cache-demo.html."
    exit
fi

if [ -z "$edges" ]; then
    edges=$(docker compose ps --all --quiet edge | wc -w)
    edges=$((edges > 0 ? edges : 1))
fi
docker compose up --build --detach --wait --remove-orphans --scale "edge=$edges"

if [ "$demo" = example ]; then
    # `run` shows the build's progress, and fails if the build does.
    docker compose --profile demo build demo
    docker compose --profile demo run --rm demo
else
    echo "The edge answers once a release is published: see docs/deployment.md."
fi
echo "The playground is at http://$(docker compose port gateway 8000)/ and REJOINDER_API_KEY is in .env."
if [ "$edges" -gt 1 ]; then
    for edge in $(docker compose ps --quiet edge); do
        echo "One edge alone is at http://$(docker port "$edge" 8000)/"
    done
fi
