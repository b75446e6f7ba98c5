BENCHFLAGS ?=

.PHONY: bench
# The provider is built as for a release: with cgo, the linker keeps far more code, and that counts as memory.
bench: ## Measure speed, cloud calls and memory beside a baseline (about 25 minutes; Linux)
	@hack/tools.sh kubernetes
	CGO_ENABLED=0 go build -trimpath -o bin/bench/ ./cmd/machine-api-provider-cloudscale ./test/bench/...
	PROVIDER_BINARY=$(CURDIR)/bin/bench/machine-api-provider-cloudscale bin/bench/bench \
		-baseline $(CURDIR)/bin/bench/baseline $(BENCHFLAGS)
