# Rota on one Docker host. The secrets come from .env: docs/operations/deploy.md has a line that writes it.
name: rota

x-database-url: &database-url postgresql://rota:${POSTGRES_PASSWORD:?see docs/operations/deploy.md}@postgres/rota
x-redis-url: &redis-url redis://:${REDIS_PASSWORD:?see docs/operations/deploy.md}@redis/0

x-service: &service
  restart: unless-stopped
  logging:
    driver: local # Unlike the default driver, it rotates its files.

x-rota: &rota
  <<: *service
  build:
    context: .
    dockerfile: infra/Dockerfile
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-server: &server
  <<: *rota
  env_file: .env # Model keys and ROTA_ settings.
  environment:
    DATABASE_URL: *database-url
    REDIS_URL: *redis-url
    ROTA_TOKEN: ${ROTA_TOKEN:?see docs/operations/deploy.md}
    ROTA_SECRET_KEY: ${ROTA_SECRET_KEY:?see docs/operations/deploy.md}
    ROTA_DRAIN_SECONDS: ${ROTA_DRAIN_SECONDS:-25}
    # One machine with one disk. A container's own name and files last only until it is replaced.
    ROTA_MACHINE: ${ROTA_MACHINE:-docker}
  volumes: [home:/home/rota]
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

x-api: &api
  <<: *server
  command: [rota, api, --host, 0.0.0.0, --port, "7682"]
  stop_grace_period: 15s
  healthcheck:
    test:
      - CMD
      - python
      - -c
      - import http.client as h; c = h.HTTPConnection("127.0.0.1", 7682); c.request("GET", "/readyz"); exit(c.getresponse().status != 200)
    interval: 5s
    start_period: 30s

services:
  postgres:
    <<: *service
    image: postgres:18
    command: [postgres, -c, max_connections=200]
    environment:
      POSTGRES_USER: rota
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?see docs/operations/deploy.md}
    volumes: [postgres:/var/lib/postgresql]
    shm_size: 256m
    stop_grace_period: 60s
    healthcheck:
      # Over TCP, because the server that creates the database listens only on a socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, rota]
      interval: 2s
      start_period: 60s

  redis:
    <<: *service
    image: valkey/valkey:9
    # Nothing is saved: Postgres holds all that matters.
    command: [valkey-server, --save, "", --requirepass, "${REDIS_PASSWORD:?see docs/operations/deploy.md}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?see docs/operations/deploy.md}
    healthcheck:
      test: [CMD-SHELL, valkey-cli ping | grep -q PONG]
      interval: 2s
      start_period: 30s

  migrate:
    <<: *rota
    command: [rota, migrate]
    restart: "no"
    volumes: [home:/home/rota] # So that Docker fills it once, before several containers mount it.
    environment:
      DATABASE_URL: *database-url
    depends_on:
      postgres: {condition: service_healthy}

  # nginx looks these two up once, so each keeps its address when it is replaced.
  api-1:
    <<: *api
    networks:
      default: {ipv4_address: "${ROTA_SUBNET:-172.29.76}.11"}

  api-2:
    <<: *api
    networks:
      default: {ipv4_address: "${ROTA_SUBNET:-172.29.76}.12"}

  nginx:
    <<: *service
    image: nginxinc/nginx-unprivileged:stable-alpine
    volumes: [./infra/nginx/nginx.conf:/etc/nginx/nginx.conf:ro]
    ports: ["${ROTA_BIND:-127.0.0.1}:7682:8080"]
    depends_on:
      api-1: {condition: service_healthy}
      api-2: {condition: service_healthy}

  worker:
    <<: *server
    command: [rota, worker]
    # The parts of a duration add up: the drain, then ten seconds to hand the rest over.
    stop_grace_period: ${ROTA_DRAIN_SECONDS:-25}s10s
    deploy:
      replicas: ${ROTA_WORKERS:-2}

  flower:
    <<: *rota
    command: [rota, flower, --host, 0.0.0.0, --port, "5555"]
    environment:
      REDIS_URL: *redis-url
      ROTA_FLOWER_PASSWORD: ${ROTA_FLOWER_PASSWORD:?see docs/operations/deploy.md}
    ports: ["${ROTA_BIND:-127.0.0.1}:5555:5555"]
    depends_on:
      redis: {condition: service_healthy}

networks:
  default:
    ipam:
      config:
        - subnet: ${ROTA_SUBNET:-172.29.76}.0/24
          ip_range: ${ROTA_SUBNET:-172.29.76}.128/25

volumes:
  home:
  postgres:
