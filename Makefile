# Downloaded and built tools. Several checkouts can share one directory.
CACHE_DIR ?= .cache
override CACHE_DIR := $(abspath $(CACHE_DIR))
export CACHE_DIR

# Kustomize, which the drain imports, can load Go plugins. With cgo that makes every link far slower.
export GOFLAGS := $(shell go env GOFLAGS) -tags=kustomize_disable_go_plugin_support

PKGS ?= ./...
TESTFLAGS ?=

# Each test of test/rollouts and test/noise runs on one goroutine, so the race detector would only make it several times slower.
STEPPED = $(filter %/test/rollouts %/test/noise,$(shell go list $(PKGS)))
RACED = $(filter-out %/test/rollouts %/test/noise,$(shell go list $(PKGS)))

PROVIDER := $(CURDIR)/bin/machine-api-provider-cloudscale

# What the tests and the demo run besides our own programs.
TEST_TOOLS := kubernetes controllers prometheus alertmanager otlp-receiver first-release
DEMO_TOOLS := kubernetes controllers prometheus

.DEFAULT_GOAL := help
.PHONY: help build test demo lint generate tools clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-10s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build the programs into bin/
	go build -o bin/ ./cmd/...

test: build tools ## Run the tests with the race detector; narrow with PKGS and TESTFLAGS
	go build -race -o bin/race/ ./cmd/machine-api-provider-cloudscale
	$(if $(STEPPED),go test -vet=off -count=1 $(TESTFLAGS) $(STEPPED))
	$(if $(RACED),@echo go test -race $(PKGS); go test -race -vet=off -count=1 -p 2 -parallel 8 -timeout 45m $(TESTFLAGS) $(RACED))

demo: build ## Run workloads on MachineSets, with a local cluster and a simulated cloud
	@hack/tools.sh $(DEMO_TOOLS)
	go build -o bin/demo ./test/demo
	@PROVIDER_BINARY=$(PROVIDER) exec bin/demo

lint: ## Run golangci-lint
	@hack/tools.sh golangci-lint
	$(CACHE_DIR)/bin/golangci-lint run $(PKGS)
	@# Cached findings name the checkout that they were made in, and would not count as new in another.
	GOLANGCI_LINT_CACHE=$(CURDIR)/bin/lint-cache $(CACHE_DIR)/bin/golangci-lint run --config .golangci-new.yml $(PKGS)

generate: ## Rewrite every generated file
	go generate ./...

tools: ## Install what the tests run: a Kubernetes control plane, kubectl, Prometheus, Alertmanager, an OTLP receiver
	@hack/tools.sh $(TEST_TOOLS)

clean: ## Remove build output; the tool cache stays
	rm -rf bin dist

-include hack/*.mk
