# The two passwords come from a file named .env. docs/deployment.md says how to make it.
x-foodqc: &foodqc
  image: foodqc
  init: true
  restart: unless-stopped
  environment:
    DATABASE_URL: postgres://foodqc:${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}@postgres/foodqc
    REDIS_URL: redis://:${REDIS_PASSWORD:?Set REDIS_PASSWORD in .env}@redis/0
    FOODQC_URL: ${FOODQC_URL:-}
    FOODQC_HOSTS: ${FOODQC_HOSTS:-}
    FOODQC_TIME_ZONE: ${FOODQC_TIME_ZONE:-UTC}
    FOODQC_S3_BUCKET: ${FOODQC_S3_BUCKET:-}
    FOODQC_S3_ENDPOINT: ${FOODQC_S3_ENDPOINT:-}
    AWS_ACCESS_KEY_ID: ${AWS_ACCESS_KEY_ID:-}
    AWS_SECRET_ACCESS_KEY: ${AWS_SECRET_ACCESS_KEY:-}
    HF_HUB_OFFLINE: ${HF_HUB_OFFLINE:-0}
  volumes:
    - data:/data
    - weights:/weights
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}
  healthcheck:
    test: [CMD, foodqc, ping]
    interval: 60s
    timeout: 30s

services:
  migrate:
    <<: *foodqc
    build: .
    command: [foodqc, migrate]
    restart: "no"
    healthcheck: {disable: true}
    depends_on:
      postgres: {condition: service_healthy}

  web:
    <<: *foodqc
    command: [foodqc, web, --host, 0.0.0.0, --port, "8000"]
    ports:
      - ${FOODQC_LISTEN:-127.0.0.1:8000}:8000
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 15s
      start_period: 30s

  scheduler:
    <<: *foodqc
    command: [foodqc, scheduler]

  ingest:
    <<: *foodqc
    command: [foodqc, worker, ingest]

  train:
    <<: *foodqc
    command: [foodqc, worker, train]

  infer:
    <<: *foodqc
    command: [foodqc, worker, infer]

  assist:
    <<: *foodqc
    command: [foodqc, worker, assist]

  gpu:
    <<: *foodqc
    profiles: [gpu]
    command: [foodqc, worker, train, infer]
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: 1, capabilities: [gpu]}

  postgres:
    image: postgres:17 # Another major version cannot open this one's volume.
    user: postgres
    restart: unless-stopped
    shm_size: 256m
    environment:
      POSTGRES_USER: foodqc
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, foodqc]
      interval: 5s

  redis:
    image: redis:8
    user: redis
    restart: unless-stopped
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?Set REDIS_PASSWORD in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?Set REDIS_PASSWORD in .env}
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s

volumes:
  data:
  weights:
  database:
