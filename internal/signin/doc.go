// Package signin holds no code. Its tests, under the build tag integration, sign in to two
// workers of the real binary on real Kafka and Redis, with a real Keycloak as the OIDC
// issuer. Every HTTP connection is over TLS.
package signin
