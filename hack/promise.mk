.PHONY: api-check pin

api-check: ## Check the Go API against the released commit
	@hack/tools.sh apidiff
	@hack/api-check.sh

pin: ## Make the commit RELEASE the one to stay compatible with, and write its golden files
	@hack/tools.sh kubernetes prometheus
	@hack/pin.sh "$(RELEASE)"
