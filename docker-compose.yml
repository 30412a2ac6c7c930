# Start this with deploy/up.sh, which writes the tokens to .env. See docs/deployment.md.
name: rejoinder

x-service: &service
  restart: unless-stopped
  logging:
    driver: local  # the default driver never rotates

x-confined: &confined
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-probe: &probe
  interval: 10s
  timeout: 5s
  start_period: 30s

# With no proxy, whatever variables Docker adds to a container from the user's settings.
x-get: &get "import sys, urllib.request as r; r.build_opener(r.ProxyHandler({})).open(sys.argv[1])"

x-builder: &builder
  <<: *confined
  build:
    context: .
    dockerfile: Dockerfile.build
    args: [BASE_IMAGE, TORCH_INDEX_URL]
  environment:
    REJOINDER_SERVER: http://server:8100
    REJOINDER_ADMIN_TOKEN: ${REJOINDER_ADMIN_TOKEN:?run deploy/up.sh}
    REJOINDER_API_KEY: ${REJOINDER_API_KEY:?run deploy/up.sh}  # for load tests
  depends_on:
    server: {condition: service_healthy}

services:
  redis:
    <<: *service
    build:
      context: deploy
      dockerfile: Dockerfile.redis
    command: redis-server /etc/rejoinder-redis.conf ${REDIS_MAXMEMORY:+--maxmemory ${REDIS_MAXMEMORY}}
    volumes: ["redis:/data"]
    networks: [store]
    healthcheck:
      <<: *probe
      test: redis-cli ping | grep -q PONG

  server:
    <<: [*service, *confined]
    build:
      context: .
      dockerfile: Dockerfile.server
      args: [BASE_IMAGE]
    environment:
      REJOINDER_STORE: redis://redis:6379
      REJOINDER_ADMIN_TOKEN: ${REJOINDER_ADMIN_TOKEN:?run deploy/up.sh}
      REJOINDER_READ_TOKEN: ${REJOINDER_READ_TOKEN:?run deploy/up.sh}
      REJOINDER_BROWSER_KEY:
      REJOINDER_CORS_ORIGIN: ${REJOINDER_SERVER_CORS_ORIGIN:-}
      # A name without a value is passed on from .env, if it is set there.
      REJOINDER_COLLECT_AFTER_SECONDS:
    ports: ["${SERVER_ADDRESS:-127.0.0.1:8100}:8100"]
    networks: [default, store]
    read_only: true
    tmpfs: [/tmp]
    depends_on:
      redis: {condition: service_healthy}
    healthcheck:
      <<: *probe
      test: [CMD, python3, -c, *get, "http://127.0.0.1:8100/readyz"]

  edge:
    <<: [*service, *confined]
    build: &edge-image
      context: .
      dockerfile: Dockerfile.edge
      args: [BASE_IMAGE, EDGE_EXTRAS]
    environment:
      REJOINDER_SERVER: http://server:8100
      REJOINDER_READ_TOKEN: ${REJOINDER_READ_TOKEN:?run deploy/up.sh}
      REJOINDER_API_KEY: ${REJOINDER_API_KEY:?run deploy/up.sh}
      REJOINDER_APP_KEYS: /cache/app-keys.json
      REJOINDER_CACHE_MB:
      REJOINDER_DISK_MB:
      REJOINDER_DEADLINE_SECONDS:
      REJOINDER_POLL_SECONDS:
      REJOINDER_PREFETCH:
      REJOINDER_CORS_ORIGIN:
    ports: ["127.0.0.1::8000"]  # Docker picks one for each edge
    volumes: ["edge-cache:/cache"]
    read_only: true
    tmpfs: [/tmp]
    healthcheck: &edge-probe
      <<: *probe
      # Not /readyz, which fails until the first publish: `up` would never finish on an empty store.
      test: [CMD, python3, -c, *get, "http://127.0.0.1:8000/healthz"]

  # Holds the edges' fixed port, so that `--scale edge=N` works. A range of ports would not do,
  # as Docker gives a container the next one in the range each time that it starts.
  gateway:
    <<: [*service, *confined]
    build: *edge-image
    entrypoint: [python3, -m, rejoinder_edge.gateway, 0.0.0.0, "8000", edge, "8000"]
    ports: ["${EDGE_ADDRESS:-127.0.0.1:8000}:8000"]
    read_only: true
    depends_on:
      edge: {condition: service_started}
    healthcheck: *edge-probe

  # The command line, for your own files: docker compose run builder --help
  builder:
    <<: *builder
    profiles: [tools]
    volumes: ["models:/cache"]

  # Does without the models volume, where its files would lock out the user id that builder runs as.
  demo:
    <<: *builder
    profiles: [demo]
    working_dir: /opt/venv/examples
    entrypoint: [sh, -ec]
    command:
      - |
        rejoinder build conversations.jsonl faq.csv --silence silence.txt --out /data/release
        exec rejoinder publish /data/release --if-empty

networks:
  # Redis has no password, so only the server shares its network.
  store:
    internal: true

volumes:
  redis:
  edge-cache:
  models:
