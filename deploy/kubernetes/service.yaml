apiVersion: v1
kind: Service
metadata:
  name: credence
spec:
  selector: { app.kubernetes.io/name: credence }
  ports:
    - { name: https, port: 443, targetPort: https }
---
# Only namespaces labelled credence-client=true reach the workers.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: credence
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: credence }
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: { credence-client: "true" }
      ports:
        - port: https
