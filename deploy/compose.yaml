# docs/deploying.md says how to fill .env and start it.
name: errorhub

x-hub: &hub
  image: errorhub
  pull_policy: never
  env_file: .env
  environment:
    DATABASE_URL: postgresql://errorhub:${POSTGRES_PASSWORD:?set it in .env}@postgres/errorhub
    ERRORHUB_SECRET_KEY: ${ERRORHUB_SECRET_KEY:?set it in .env}
    ERRORHUB_URL: https://${HUB_DOMAIN:?set it in .env}
    ERRORHUB_PROXIES: "1"
    ERRORHUB_LOG_FORMAT: json
  volumes: ["models:/var/lib/errorhub"]
  init: true
  restart: unless-stopped
  stop_grace_period: 20s
  depends_on:
    migrate: { condition: service_completed_successfully }

services:
  postgres:
    image: pgvector/pgvector:pg18
    # A failed statement would be logged with its values.
    command: postgres -c shared_buffers=1GB -c jit=off -c log_min_error_statement=panic -c log_error_verbosity=terse
    environment:
      POSTGRES_USER: errorhub
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: ["database:/var/lib/postgresql"]
    shm_size: 1gb
    restart: unless-stopped
    healthcheck:
      test: ["CMD", "pg_isready", "--host=127.0.0.1", "--username=errorhub"]
      interval: 5s

  migrate:
    <<: *hub
    build: { context: .., dockerfile: deploy/Dockerfile }
    command: migrate
    restart: "no"
    depends_on:
      postgres: { condition: service_healthy }

  web:
    <<: *hub
    command: web
    healthcheck:
      test: ["CMD", "python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
      start_period: 2m

  worker:
    <<: *hub
    command: worker

  proxy:
    image: caddy:2
    environment:
      HUB_DOMAIN: ${HUB_DOMAIN}
    ports: ["80:80", "443:443"]
    volumes: ["./Caddyfile:/etc/caddy/Caddyfile:ro", "certificates:/data"]
    restart: unless-stopped

volumes:
  certificates:
  database:
  models:
