# A tag such as v1.2.3, else the commit.
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
IMAGE ?= ghcr.io/mapi-cloudscale/machine-api-provider-cloudscale
# Each one compiles Kubernetes anew. The provider is built for Linux only, the plugin for all.
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
# Where the krew manifest expects the archives.
DOWNLOAD_URL ?= https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/releases/download/$(VERSION)

.PHONY: dist dist-check image

dist: ## Build archives, the image, SBOMs, install.yaml and a krew manifest into dist/; narrow with PLATFORMS
	@hack/tools.sh kubernetes
	hack/dist.sh '$(VERSION)' '$(IMAGE)' '$(DOWNLOAD_URL)' $(PLATFORMS)

dist-check: ## Install and run the programs from a clone of HEAD and from its archives
	hack/dist-check.sh

image: ## Build the image for the Linux PLATFORMS into bin/image.tar, without a container engine
	@mkdir -p bin
	go run ./hack/release image '$(VERSION)' $(filter linux/%,$(PLATFORMS)) >bin/image.tar.new
	@mv bin/image.tar.new bin/image.tar
	@echo "Push it with: skopeo copy --all oci-archive:bin/image.tar docker://$(IMAGE):$(VERSION)"
