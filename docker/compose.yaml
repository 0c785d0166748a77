# docker compose -f docker/compose.yaml up [--scale followspot=N]
name: followspot

x-locked-down: &locked-down
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-build: &build
  context: ..
  dockerfile: docker/Dockerfile
  args:
    PYTHON_IMAGE: ${PYTHON_IMAGE:-python:3.11-slim}

x-key: &key
  FOLLOWSPOT_API_KEY: ${FOLLOWSPOT_API_KEY:-}
  FOLLOWSPOT_API_KEY_FILE: /keys/api-key

services:
  key:
    <<: *locked-down
    build: *build
    command: [show-key]
    environment: *key
    volumes: ["keys:/keys"]
    network_mode: none
    healthcheck: {disable: true}
    # The key is shown on an attached terminal, and kept in no log.
    logging: {driver: none}

  followspot:
    <<: *locked-down
    build: *build
    restart: unless-stopped
    stop_grace_period: 20s
    # Other FOLLOWSPOT_* settings go here.
    environment:
      <<: *key
      FOLLOWSPOT_VALKEY_URL: redis://valkey:6379
    volumes: ["keys:/keys:ro"]
    networks: [replicas, store]
    depends_on:
      key: {condition: service_completed_successfully}
      valkey: {condition: service_healthy}

  valkey:
    <<: *locked-down
    image: ${VALKEY_IMAGE:-valkey/valkey:9-alpine}
    restart: unless-stopped
    user: valkey
    command: [valkey-server, /etc/valkey.conf]
    volumes: ["./valkey.conf:/etc/valkey.conf:ro"]
    networks: [store]
    healthcheck: {test: [CMD, valkey-cli, ping], interval: 2s}

  haproxy:
    <<: *locked-down
    image: ${HAPROXY_IMAGE:-haproxy:3.2-alpine}
    restart: unless-stopped
    volumes: ["./haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro"]
    ports: ["${PUBLISH:-127.0.0.1:8000}:8000"]
    networks: [outside, replicas]
    depends_on: [followspot]

networks:
  outside:
  replicas: {internal: true}
  store: {internal: true}

volumes:
  keys:
