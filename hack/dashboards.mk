CHROMIUM ?= $(shell command -v chromium || command -v chromium-browser || command -v google-chrome)
# In the cache, so that "go build ./..." does not walk its node_modules.
VIEWER_DIR ?= $(CACHE_DIR)/dashboard-viewer

.PHONY: dashboards
dashboards: $(VIEWER_DIR)/node_modules ## Draw the Perses dashboards into bin/dashboards (needs Node.js 20 and Chromium)
	$(if $(CHROMIUM),,$(error found no Chromium on PATH; set CHROMIUM to its path))
	@hack/tools.sh kubernetes prometheus
	cp test/dashboards/viewer/*.js* $(VIEWER_DIR)
	CHROMIUM='$(CHROMIUM)' go run ./test/dashboards -viewer $(VIEWER_DIR) -out bin/dashboards

$(VIEWER_DIR)/node_modules: test/dashboards/viewer/package-lock.json
	mkdir -p $(VIEWER_DIR)
	cp test/dashboards/viewer/package*.json $(VIEWER_DIR)
	cd $(VIEWER_DIR) && npm ci --legacy-peer-deps --ignore-scripts --no-audit --no-fund
