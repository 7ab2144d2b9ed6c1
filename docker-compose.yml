# The booking example on a real Temporal cluster. docs/cluster.md says how to
# run it and how far it has been tested.
name: offstage

x-offstage: &offstage
  build:
    context: .
    dockerfile: .compose/Dockerfile
  restart: unless-stopped

x-offstage-environment: &offstage-environment
  TEMPORAL_ADDRESS: temporal:7233
  OFFSTAGE_KEY: ${OFFSTAGE_KEY:?set it to the output of `go run ./cmd/offstage keygen`, and keep it; it seals what sessions store}
  # These pass through when you have set them, and are otherwise left unset.
  OFFSTAGE_PUBLIC_URL:
  OPENAI_API_KEY:
  OPENAI_BASE_URL:
  ANTHROPIC_API_KEY:
  ANTHROPIC_BASE_URL:
  GEMINI_API_KEY:
  AZURE_OPENAI_API_KEY:
  AZURE_OPENAI_ENDPOINT:
  GROQ_API_KEY:
  CEREBRAS_API_KEY:
  OPENROUTER_API_KEY:
  TOGETHER_API_KEY:
  OLLAMA_BASE_URL:

x-postgres-password: &postgres-password ${POSTGRES_PASSWORD:?set it to the output of `openssl rand -hex 24`, and keep it; the database is created with it}

x-api-key: &api-key ${OFFSTAGE_API_KEY:?set it to the output of `openssl rand -hex 24`; callers send it to the gateway as a bearer token}

x-admin-job: &admin-job
  image: temporalio/admin-tools:1.32.1
  volumes:
    - ./.compose:/setup:ro

x-healthcheck: &healthcheck
  interval: 3s
  timeout: 3s
  retries: 5
  start_period: 60s

services:
  postgres:
    image: postgres:17.11-alpine
    # Each of Temporal's four services may open 30 connections.
    command: [postgres, -c, max_connections=200]
    environment:
      POSTGRES_USER: temporal
      POSTGRES_PASSWORD: *postgres-password
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      <<: *healthcheck
      # Over TCP, which stays closed while the image is creating the database.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=temporal]
    restart: unless-stopped

  schema:
    <<: *admin-job
    command: [sh, /setup/schema.sh]
    environment:
      SQL_PLUGIN: postgres12_pgx
      SQL_HOST: postgres
      SQL_PORT: "5432"
      SQL_USER: temporal
      SQL_PASSWORD: *postgres-password
    depends_on:
      postgres: {condition: service_healthy}

  temporal:
    image: temporalio/server:1.32.1
    environment:
      DB: postgres12_pgx
      DB_PORT: "5432"
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: temporal
      POSTGRES_PWD: *postgres-password
      BIND_ON_IP: 0.0.0.0
      DYNAMIC_CONFIG_FILE_PATH: /etc/temporal/dynamicconfig.yaml
      LOG_LEVEL: warn
    volumes:
      - ./internal/cli/devserver/dynamicconfig.yaml:/etc/temporal/dynamicconfig.yaml:ro
    ports:
      - 127.0.0.1:7233:7233
    healthcheck:
      <<: *healthcheck
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:7243/api/v1/system-info"]
    depends_on:
      schema: {condition: service_completed_successfully}
    restart: unless-stopped

  namespace:
    <<: *admin-job
    command: [sh, /setup/namespace.sh]
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    depends_on:
      temporal: {condition: service_healthy}

  ui:
    image: temporalio/ui:2.55.0
    # The browser has the gateway open sealed values. It is given a hash of the API key, which opens nothing else.
    entrypoint:
      - bash
      - -c
      - >-
        pass=$$(printf 'offstage codec %s' "$$OFFSTAGE_API_KEY" | sha256sum | cut -c1-64);
        TEMPORAL_CODEC_ENDPOINT=http://127.0.0.1:8080/codec/$$pass exec ./start-ui-server.sh
    environment:
      OFFSTAGE_API_KEY: *api-key
      TEMPORAL_ADDRESS: temporal:7233
      TEMPORAL_CORS_ORIGINS: http://127.0.0.1:8233
      TEMPORAL_CSRF_COOKIE_INSECURE: "true" # it is served over plain HTTP
      TEMPORAL_DISABLE_NEWS_FETCH: "true"
    ports:
      - 127.0.0.1:8233:8080
    healthcheck:
      <<: *healthcheck
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8080/healthz"]
    depends_on:
      namespace: {condition: service_completed_successfully}
    restart: unless-stopped

  backend:
    <<: *offstage
    command: [backend, --listen, "0.0.0.0:8090"]
    healthcheck:
      <<: *healthcheck
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8090/healthz"]

  worker:
    <<: *offstage
    command: [offstage, worker, /playbooks/booking.yaml, --metrics-listen, "0.0.0.0:9464", "--model=${OFFSTAGE_MODEL:-}"]
    environment:
      <<: *offstage-environment
      BOOKING_URL: http://backend:8090
    volumes:
      - ./examples/booking:/playbooks:ro
    deploy:
      replicas: 2
    # A stopping worker lets its running tools finish.
    stop_grace_period: 2m
    healthcheck:
      <<: *healthcheck
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9464/healthz"]
    depends_on:
      namespace: {condition: service_completed_successfully}
      backend: {condition: service_healthy}

  gateway:
    <<: *offstage
    command: [offstage, serve, --listen, "0.0.0.0:8080", "--model=${OFFSTAGE_MODEL:-}"]
    environment:
      <<: *offstage-environment
      OFFSTAGE_API_KEY: *api-key
    ports:
      - 127.0.0.1:8080:8080
    healthcheck:
      <<: *healthcheck
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8080/healthz"]
    depends_on:
      namespace: {condition: service_completed_successfully}

volumes:
  postgres:
