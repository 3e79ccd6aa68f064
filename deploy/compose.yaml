# Two replicas of magpie on one PostgreSQL, behind nginx with TLS. See docs/teams.md.
name: magpie

x-replica: &replica
  build: ..
  restart: unless-stopped
  stop_grace_period: 75s # more than the 5 s of --linger and the minute of --drain
  depends_on:
    database:
      condition: service_healthy
  environment:
    MAGPIE_DATABASE_URL: postgres://magpie@database/magpie
    PGPASSWORD: ${DATABASE_PASSWORD:?set it in deploy/.env}
    MAGPIE_SECRET: ${MAGPIE_SECRET:?set it in deploy/.env}
    TZ: ${TZ:-UTC}

services:
  magpie-1:
    <<: *replica
    volumes: [magpie-1:/data]

  magpie-2:
    <<: *replica
    volumes: [magpie-2:/data]

  database:
    image: postgres:18
    restart: unless-stopped
    environment:
      POSTGRES_USER: magpie
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD:?set it in deploy/.env}
    volumes: [database:/var/lib/postgresql]
    healthcheck:
      # Over TCP, since the server that sets up a new database listens on its socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=magpie]
      interval: 2s
      retries: 30

  proxy:
    image: nginx:1.28
    restart: unless-stopped
    ports: ["443:8443"]
    volumes:
      - ./nginx.conf:/etc/nginx/nginx.conf:ro
      - ./tls:/etc/nginx/tls:ro

volumes:
  magpie-1:
  magpie-2:
  database:
