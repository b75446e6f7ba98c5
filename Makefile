# Downloaded and built tools. Several checkouts can share one directory.
CACHE_DIR ?= .cache
override CACHE_DIR := $(abspath $(CACHE_DIR))
export CACHE_DIR

# Kustomize, which the drain imports, can load Go plugins. With cgo that makes every link far slower.
export GOFLAGS := $(shell go env GOFLAGS) -tags=kustomize_disable_go_plugin_support

PKGS ?= ./...
TESTFLAGS ?=

# The race detector makes a test several times slower, and has little to find in two kinds of package.
# In the first, each test takes one step at a time. The second drives the provider's race build, a process of its own.
SERIAL := %/test/rollouts %/test/noise %/internal/model %/config/monitoring %/templatesync %/internal/validate
DRIVERS := %/test/e2e %/test/promise
PACKAGES = $(shell go list $(PKGS))
go-test = $(if $(1),@echo go test $(2) $(TESTFLAGS); go test $(2) -vet=off -count=1 -p 2 -timeout 45m $(TESTFLAGS) $(1))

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

test: build tools ## Run the tests; narrow with PKGS and TESTFLAGS
	go build -race -o bin/race/ ./cmd/machine-api-provider-cloudscale
	$(call go-test,$(filter $(SERIAL),$(PACKAGES)))
	$(call go-test,$(filter-out $(SERIAL) $(DRIVERS),$(PACKAGES)),-race -parallel 8)
	$(call go-test,$(filter $(DRIVERS),$(PACKAGES)),-parallel 8)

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
