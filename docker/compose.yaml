# The whole service on one machine. See docs/service.md for the two secrets that it needs.
name: knobwise

x-knobwise: &knobwise
  image: knobwise:0.2.0-cpu
  pull_policy: never
  init: true
  restart: unless-stopped

# Nothing calls out. The image's home holds the file that stops Ray's cloud metadata probe.
x-quiet: &quiet
  RAY_USAGE_STATS_ENABLED: "0"
  RAY_USAGE_STATS_REPORT_URL: ""
  MLFLOW_DISABLE_TELEMETRY: "true"
  MLFLOW_MODEL_CATALOG_URI: ""
  DO_NOT_TRACK: "true"

x-token: &token
  RAY_AUTH_MODE: token
  RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:?is needed. See docs/service.md}

x-health: &health
  interval: 15s
  timeout: 10s
  retries: 4
  start_period: 120s

services:
  postgres:
    image: postgres:15.14-bookworm
    command: [postgres, -c, listen_addresses=*]
    restart: unless-stopped
    environment:
      POSTGRES_USER: mlflow
      POSTGRES_DB: mlflow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?is needed. See docs/service.md}
      PGDATA: /var/lib/postgresql/data
    volumes: ["database:/var/lib/postgresql/data"]
    networks: [database]
    shm_size: 256mb
    healthcheck:
      <<: *health
      test: [CMD, pg_isready, --host=127.0.0.1, --username=mlflow]

  mlflow:
    <<: *knobwise
    # This builds the image for the head and the workers too.
    build: {context: .., dockerfile: docker/Dockerfile}
    pull_policy: build
    command:
      - mlflow
      - server
      - --host=0.0.0.0
      - --port=5000
      - --workers=${MLFLOW_WORKERS:-2}
      - --backend-store-uri=postgresql+psycopg://mlflow@postgres/mlflow
      - --artifacts-destination=/var/lib/knobwise/artifacts
      - --allowed-hosts=mlflow:5000,localhost:*,127.0.0.1:*
    environment:
      <<: *quiet
      PGPASSWORD: ${POSTGRES_PASSWORD:?is needed. See docs/service.md}
      MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false"
      MLFLOW_ENABLE_AI_GATEWAY: "false"
    volumes: ["artifacts:/var/lib/knobwise/artifacts"]
    networks: [database, ray]
    ports: ["127.0.0.1:${MLFLOW_PORT:-5000}:5000"]
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, wget, --quiet, --output-document=-, "http://127.0.0.1:5000/health"]

  head:
    <<: *knobwise
    # It runs each job's driver, and no trials.
    command:
      - ray
      - start
      - --block
      - --head
      - --port=6379
      - --dashboard-host=0.0.0.0
      - --num-cpus=0
      - --object-store-memory=2000000000
    environment:
      <<: [*quiet, *token]
      MLFLOW_TRACKING_URI: http://mlflow:5000
      KNOBWISE_HOME: /var/lib/knobwise/runs
    # Results wait here while MLflow is down.
    volumes: ["outbox:/var/lib/knobwise/runs"]
    networks: [ray]
    ports: ["127.0.0.1:${RAY_PORT:-8265}:8265"]
    shm_size: 2560mb
    depends_on:
      mlflow: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, wget, --quiet, --output-document=-, "http://127.0.0.1:8265/api/gcs_healthz"]

  worker:
    <<: *knobwise
    command:
      - ray
      - start
      - --block
      - --address=head:6379
      - --num-cpus=${WORKER_CPUS:-2}
      - --object-store-memory=2000000000
    environment:
      <<: [*quiet, *token]
    networks: [ray]
    shm_size: 2560mb
    deploy:
      replicas: ${WORKERS:-2}
    depends_on:
      head: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, wget, --quiet, --output-document=-, "http://127.0.0.1:52365/api/local_raylet_healthz"]

networks:
  database: {internal: true}
  ray: {}

volumes:
  database: {}
  artifacts: {}
  outbox: {}
