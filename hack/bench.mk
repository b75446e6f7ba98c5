BENCHFLAGS ?=

.PHONY: bench
bench: build ## Measure speed, cloud calls and memory beside a baseline (about 12 minutes; Linux)
	@hack/tools.sh kubernetes
	go build -o bin/ ./test/bench/...
	PROVIDER_BINARY=$(PROVIDER) bin/bench -baseline $(CURDIR)/bin/baseline $(BENCHFLAGS)
