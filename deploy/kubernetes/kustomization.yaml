# Edit the image and the addresses, create the secrets (docs/deploy.md), then:
# kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: credence

resources: [namespace.yaml, deployment.yaml, service.yaml]

images:
  - name: credence
    newName: registry.example.org/credence
    newTag: "0.1.0"

configMapGenerator:
  - name: credence
    literals:
      - CREDENCE_BROKERS=kafka.example.org:9093
      - CREDENCE_TLS_CA=/run/credence/clients/ca.crt
      - CREDENCE_SASL_MECHANISM=SCRAM-SHA-512
      - CREDENCE_USER=credence
      - CREDENCE_PASSWORD_FILE=/run/credence/clients/kafka-password
      # For one Redis, or Kvrocks: rediss://redis.example.org:6379
      - CREDENCE_REDIS=rediss+cluster://redis-1.example.org:6379?addr=redis-2.example.org:6379&addr=redis-3.example.org:6379
      - CREDENCE_REDIS_TLS_CA=/run/credence/clients/ca.crt
      - CREDENCE_REDIS_USER=credence
      - CREDENCE_REDIS_PASSWORD_FILE=/run/credence/clients/redis-password
      - CREDENCE_LISTEN=0.0.0.0:8480
      - CREDENCE_HTTP_URL=https://credence.example.org
      - CREDENCE_HTTP_TLS_CERT=/run/credence/https/tls.crt
      - CREDENCE_HTTP_TLS_KEY=/run/credence/https/tls.key
