DURATION ?= 30m

.PHONY: soak
soak: ## Run the model test with new seeds for DURATION (30m), or replay SEED
	@hack/tools.sh kubernetes
	go test -vet=off -c -o bin/model.test ./cmd/machine-api-provider-cloudscale/internal/model
	@hack/soak.sh "$(DURATION)" $(SEED)
