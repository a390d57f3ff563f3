# Credence scaled out on one machine, with three workers and a Redis Cluster:
# docker compose -f deploy/compose.scaled.yaml up
name: credence-scaled

x-node: &node
  image: redis:7.4.11
  restart: unless-stopped
  command: [redis-server, --cluster-enabled, "yes", --appendonly, "yes", --rdbcompression, "no", --auto-aof-rewrite-min-size, 1gb, --maxmemory-policy, noeviction, --protected-mode, "no"]
  healthcheck:
    test: [CMD, redis-cli, -e, ping]
    interval: 2s
    retries: 60

x-worker: &worker
  extends: { file: compose.yaml, service: credence }
  environment:
    CREDENCE_REDIS: redis+cluster://redis-1:6379?addr=redis-2:6379&addr=redis-3:6379

services:
  kafka:
    extends: { file: compose.yaml, service: kafka }

  # The nodes know each other by address, so they must keep theirs across a restart.
  redis-1:
    <<: *node
    networks: { default: { ipv4_address: 172.29.80.11 } }
    volumes: ["redis-1:/data"]
  redis-2:
    <<: *node
    networks: { default: { ipv4_address: 172.29.80.12 } }
    volumes: ["redis-2:/data"]
  redis-3:
    <<: *node
    networks: { default: { ipv4_address: 172.29.80.13 } }
    volumes: ["redis-3:/data"]

  # Deals out the slots at the first start, and ends once the cluster serves.
  redis-cluster:
    image: redis:7.4.11
    command:
      - bash
      - -ec
      - |
        says() { [[ $$(redis-cli -h "$$1" cluster info) == *"$$2"* ]]; }
        if says redis-1 cluster_slots_assigned:0; then
          redis-cli --cluster create 172.29.80.{11,12,13}:6379 --cluster-yes
        fi
        for node in redis-{1,2,3}; do until says $$node cluster_state:ok; do sleep 1; done; done
    depends_on:
      redis-1: { condition: service_healthy }
      redis-2: { condition: service_healthy }
      redis-3: { condition: service_healthy }

  # Any worker can answer any request, so one of them has the port.
  credence:
    <<: *worker
    depends_on: !override
      kafka: { condition: service_healthy }
      redis-cluster: { condition: service_completed_successfully }

  # More of them: up --scale worker=5
  worker:
    <<: *worker
    deploy: { replicas: 2 }
    build: !reset null
    pull_policy: never # the image is the one built above
    ports: !reset []
    networks: { default: { aliases: [credence] } } # the name by which Prometheus finds workers
    depends_on: !override
      credence: { condition: service_started }

  prometheus:
    extends: { file: compose.yaml, service: prometheus }

  grafana:
    extends: { file: compose.yaml, service: grafana }

networks:
  default:
    ipam:
      config: [{ subnet: 172.29.80.0/24, ip_range: 172.29.80.128/25 }]

volumes:
  kafka:
  redis-1:
  redis-2:
  redis-3:
  prometheus:
