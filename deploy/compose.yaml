# Credence on one machine, for trying it out: docker compose -f deploy/compose.yaml up
# compose.scaled.yaml has several workers and a Redis Cluster.
#
# Kafka and Redis ask for no login here, so every port is published on loopback only.
name: credence

services:
  kafka:
    image: apache/kafka:4.4.0
    restart: unless-stopped
    environment:
      CLUSTER_ID: Y3JlZGVuY2UtY29tcG9zZQ
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_LISTENERS: INTERNAL://:9092,HOST://:19092,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://kafka:9092,HOST://127.0.0.1:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INTERNAL:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      # A topic that a producer made first would forget its events after a week.
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
    ports: ["127.0.0.1:19092:19092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/9092"]
      interval: 2s
      retries: 60

  redis:
    image: redis:7.4.11
    restart: unless-stopped
    command: [redis-server, --appendonly, "yes", --rdbcompression, "no", --auto-aof-rewrite-min-size, 1gb, --maxmemory-policy, noeviction, --protected-mode, "no"]
    ports: ["127.0.0.1:16379:6379"]
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD, redis-cli, -e, ping]
      interval: 2s
      retries: 60

  credence:
    image: credence:local
    build: { context: .., dockerfile: deploy/Dockerfile }
    restart: unless-stopped
    environment:
      CREDENCE_BROKERS: kafka:9092
      CREDENCE_REDIS: redis://redis:6379
      CREDENCE_LISTEN: 0.0.0.0:8480
      # Plain HTTP stays on this machine. Put a TLS proxy in front before widening the port.
      CREDENCE_HTTP_BEHIND_PROXY: "true"
    ports: ["127.0.0.1:8480:8480"]
    depends_on:
      kafka: { condition: service_healthy }
      redis: { condition: service_healthy }
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 60s

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    environment:
      # Viewing only, and no account whose default password could be forgotten.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/credence.json
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/datasource.yml:/etc/grafana/provisioning/datasources/credence.yml:ro
      - ./grafana/provider.yml:/etc/grafana/provisioning/dashboards/credence.yml:ro
      - ./grafana/dashboard.json:/etc/grafana/dashboards/credence.json:ro

volumes:
  kafka:
  redis:
  prometheus:
