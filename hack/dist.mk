# A tag such as v1.2.3, else the commit.
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
IMAGE ?= ghcr.io/mapi-cloudscale/machine-api-provider-cloudscale
# Each one compiles Kubernetes anew. The provider is built for Linux only, the plugin for all.
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
CONTAINER_ENGINE ?= podman

.PHONY: dist dist-check image

dist: ## Build archives, checksums and install.yaml into dist/; narrow with PLATFORMS
	@hack/tools.sh kubernetes
	hack/dist.sh '$(VERSION)' '$(IMAGE)' $(PLATFORMS)

dist-check: ## Install and run the programs from a clone of HEAD and from its archives
	hack/dist-check.sh

image: ## Build the container image IMAGE:VERSION
	$(CONTAINER_ENGINE) build --build-arg 'VERSION=$(VERSION)' --tag '$(IMAGE):$(VERSION)' .
