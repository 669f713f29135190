name: yoked

x-service: &service
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local

x-yoked: &yoked
  <<: *service
  build:
    context: ..
    dockerfile: docker/Dockerfile
  init: true
  cap_drop: [ALL]
  env_file: .env
  environment:
    YOKED_PUBLIC_URL: https://${DOMAIN:?Set DOMAIN in docker/.env}
    DATABASE_URL: postgres://yoked:${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in docker/.env}@postgres/yoked
    CELERY_BROKER_URL: redis://redis:6379/0
    YOKED_BACKUP_DIR: /backups
  volumes: ["data:/data", "backups:/backups"]

services:
  caddy:
    <<: *service
    image: caddy:2
    ports: ["80:80", "443:443"]
    environment:
      DOMAIN: ${DOMAIN}
    volumes: ["./Caddyfile:/etc/caddy/Caddyfile:ro", "certificates:/data"]
    depends_on: [web]

  # Participants need PostgreSQL and nothing else, so this does not wait for Redis.
  web:
    <<: *yoked
    command: [web]
    stop_grace_period: 30s
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/ready', timeout=5)"]
      interval: 15s
      timeout: 10s
      start_period: 60s

  worker:
    <<: *yoked
    command: [worker]
    stop_grace_period: 2m  # to store the model calls under way
    depends_on:
      web: {condition: service_healthy}
      redis: {condition: service_healthy}

  postgres:
    <<: *service
    image: postgres:15
    # By default a failed statement is logged with its values, which can be someone's id or answer.
    command: [postgres, -c, log_min_error_statement=panic, -c, log_error_verbosity=terse, -c, max_connections=200]
    shm_size: 256m
    environment:
      POSTGRES_USER: yoked
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, yoked]
      interval: 5s
      retries: 12

  # The database holds the state of all work, so Redis keeps nothing.
  redis:
    <<: *service
    image: redis:7
    command: [redis-server, --save, "", --maxmemory-policy, noeviction]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

volumes:
  backups:
  certificates:
  data:
  postgres:
