# CI runs these same targets: see .ci/run and docs/testing.md.

SHELL       := bash
.SHELLFLAGS := -euo pipefail -c

SIZE     ?= full
FUZZTIME ?= 10s
BROKERS  := 1
STORE    := redis
VERSION  ?= $(shell git describe --tags --always)

LINT_VERSION := 2.12.2
TAGS         := integration,chaos,browser

# The arguments of go test that choose the tests with a given build tag, and no others.
tagged_files = $(shell grep -rlE '^//go:build .*$(1)' --include='*_test.go' .)
tagged_names = $(shell grep -hoE '^func Test\w+' $(call tagged_files,$(1)) | cut -c6- | sort -u | paste -sd'|')
tagged       = -run '^($(call tagged_names,$(1)))$$' $(sort $(dir $(call tagged_files,$(1))))

# The packages that run goroutines side by side.
CONCURRENT := ./consumers ./producers ./internal/accesslog ./internal/auth ./internal/ledger ./internal/store ./internal/web

# A checksum of each file that belongs to the project.
checksums = find . \( -name .git -o -name .stack -o -name bin -o -name dist \) -prune -o -type f -exec cksum {} + | sort -k3

.PHONY: help build install test verify lint integration signin chaos browser bench fuzz dist stack-up stack-down

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-12s %s\n", $$1, $$2 }' Makefile

build: ## Build bin/credence
	go build -o bin/credence ./cmd/credence

install: ## Install credence into GOBIN
	go install ./cmd/credence

# Many of them mostly wait, so more run at once than a small machine has cores.
test: ## Run the concurrent packages' tests, shortened, with the race detector
	go test -race -short -parallel 6 $(CONCURRENT)

verify: lint ## Check format, vet, lint, go.mod and generated files
	@files=$$(gofmt -l .); [ -z "$$files" ] || { echo "run gofmt -w on:" $$files; exit 1; }
	go vet -tags $(TAGS) ./...
	go mod tidy -diff
	@before=$$($(checksums)); go generate ./...; \
	diff <(echo "$$before") <($(checksums)) || { echo "generated files were stale: commit the new ones"; exit 1; }

# The cache names files by their full path, so two checkouts cannot share one.
lint: bin/golangci-lint-$(LINT_VERSION) ## Run golangci-lint
	GOLANGCI_LINT_CACHE="$(CURDIR)/bin/lint-cache" bin/golangci-lint run

# conda-forge's build saves minutes of compiling where micromamba is at hand.
bin/golangci-lint-$(LINT_VERSION):
	mkdir -p bin
	if command -v micromamba >/dev/null; then \
		tmp=$$(mktemp -d); trap 'rm -rf "$$tmp"' EXIT; \
		micromamba create -q -y -p "$$tmp/env" -c conda-forge golangci-lint=$(LINT_VERSION); \
		install "$$tmp/env/bin/golangci-lint" bin/; \
	else \
		GOBIN="$(CURDIR)/bin" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(LINT_VERSION); \
	fi
	touch $@

# The Python clients that the integration tests send with.
bin/clients: internal/cli/testdata/clients/requirements.txt
	python3 -m venv --clear $@
	$@/bin/pip install --quiet --requirement $< || { rm -r $@; exit 1; }
	touch $@

integration: bin/clients ## Test on real Kafka and Redis in containers (needs Docker, Java, Maven, Python, redis-server)
	go test -tags integration -count=1 -timeout 20m $(call tagged,integration)

signin: ## Run the part of integration that signs in with Keycloak (needs Java, Maven, redis-server)
	go test -tags integration -count=1 -timeout 20m ./internal/signin

chaos: ## Test the guarantees under faults on real servers (SIZE=short or full)
	SIZE=$(SIZE) go test -tags chaos -count=1 -timeout 90m -v ./internal/chaos

browser: ## Test the dashboard in headless Chromium
	go test -tags browser -count=1 $(call tagged,browser)

bench: ## Run the benchmarks (SIZE=quick or full)
	go run ./bench -size $(SIZE)

fuzz: ## Run each fuzz test for FUZZTIME
	@grep -rEo '^func Fuzz[A-Za-z0-9_]*' --include='*_test.go' . | while IFS=': ' read -r file _ name; do \
		echo "$$name in $${file%/*}"; \
		go test -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZTIME) "$${file%/*}"; \
	done

dist: ## Pack the last commit into dist/credence-VERSION.tar.gz
	mkdir -p dist
	git archive --prefix=credence-$(VERSION)/ -o dist/credence-$(VERSION).tar.gz HEAD

# What BROKERS and STORE mean to stack.sh.
brokers.1        :=
brokers.3        := STACK_KAFKA_PORT="19092 19094 19095"
store.redis      :=
store.cluster    := STACK_REDIS_PORT="16379 16380 16381"
store.replicated := STACK_REDIS_PORT="16379 16380 16381 16382 16383 16384" STACK_REDIS_REPLICAS=1
store.kvrocks    := STACK_REDIS_SERVER=kvrocks
choose = $(if $(filter file,$(origin $(1).$($(2)))),$($(1).$($(2))),$(error $(2) cannot be "$($(2))": see make help))

stack-up: ## Start Kafka and Redis without Docker; prints what to export (BROKERS=1 or 3, STORE=redis, cluster, replicated or kvrocks)
	@$(call choose,brokers,BROKERS) $(call choose,store,STORE) deploy/stack/stack.sh up

stack-down: ## Stop them; their data stays in .stack/
	@deploy/stack/stack.sh down
