# `make up` starts this. docs/deployment.md has the variables and the profiles.

x-service: &service
  init: true
  restart: unless-stopped
  environment:
    UNABRIDGED_CONFIG: /etc/unabridged/unabridged.yaml
    UNABRIDGED_REDIS: redis://redis:6379
    UNABRIDGED_API_KEY: ${UNABRIDGED_API_KEY:-}
    UNABRIDGED_ALLOW_ANONYMOUS: ${UNABRIDGED_ALLOW_ANONYMOUS:-false}
    HF_TOKEN: ${HF_TOKEN:-}
  ports:
    - ${PUBLISH:-127.0.0.1:8000}:8000
  networks:
    default:
      aliases: [unabridged]
    store: {}
  volumes:
    - ./deploy/unabridged.yaml:/etc/unabridged/unabridged.yaml:ro
    - models:/cache
    - index:/data
  shm_size: 256mb # Ray's object store
  stop_grace_period: 60s # longer than drain_seconds
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on:
    redis:
      condition: service_healthy

services:
  unabridged:
    <<: *service
    image: unabridged:${TARGET:-cpu}
    build: {context: ., dockerfile: deploy/Dockerfile, target: "${TARGET:-cpu}"}

  unabridged-gpu:
    <<: *service
    profiles: [gpu]
    image: unabridged:gpu
    build: {context: ., dockerfile: deploy/Dockerfile, target: gpu}
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: 1, capabilities: [gpu]}

  redis:
    image: docker.io/library/redis:7.4-alpine
    restart: unless-stopped
    command: [redis-server, /etc/redis/redis.conf, --dir, /data]
    environment:
      JE_MALLOC_CONF: "dirty_decay_ms:0" # give freed memory back at once
    networks: [store]
    volumes:
      - ./deploy/redis.conf:/etc/redis/redis.conf:ro
      - documents:/data
    healthcheck:
      test: [CMD, redis-cli, -e, dbsize] # it fails while Redis is still loading
      interval: 5s
      start_period: 5m

  prometheus:
    image: docker.io/prom/prometheus:v3.5.0
    restart: unless-stopped
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
    ports: ["${PUBLISH_PROMETHEUS:-127.0.0.1:9090}:9090"]
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - metrics:/prometheus

  grafana:
    image: docker.io/grafana/grafana:12.1.0
    restart: unless-stopped
    environment: # no accounts: whoever reaches the port may look, and nobody may edit
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/unabridged.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_PLUGINS_PUBLIC_KEY_RETRIEVAL_DISABLED: "true"
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./deploy/grafana/datasource.yaml:/etc/grafana/provisioning/datasources/prometheus.yaml:ro
      - ./deploy/grafana/provider.yaml:/etc/grafana/provisioning/dashboards/unabridged.yaml:ro
      - ./deploy/grafana/dashboard.json:/etc/grafana/dashboards/unabridged.json:ro

  locust:
    profiles: [locust]
    image: unabridged:loadtests
    build: {context: ., dockerfile: deploy/Dockerfile, target: loadtests}
    init: true
    command: [python, -m, loadtests, run, "${SCENARIO:-mixed}", --out, /reports]
    environment:
      LOADTEST_URL: http://unabridged:8000
      LOADTEST_API_KEY: ${UNABRIDGED_API_KEY:-}
      LOADTEST_USERS: ${LOADTEST_USERS:-4}
      LOADTEST_SECONDS: ${LOADTEST_SECONDS:-60}
    volumes:
      - reports:/reports

networks:
  store:
    internal: true

volumes:
  documents:
  index:
  metrics:
  models:
  reports:
