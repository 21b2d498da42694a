WITH_SERVER := go run ./internal/dev/withserver
# It prints what go test does, and then the tests that were skipped or failed.
GO_TEST = go run gotest.tools/gotestsum@v1.13.0 --format standard-quiet $(if $(RESULTS),--jsonfile $(RESULTS)) --

# Property tests are seeded, so a failure repeats. Set RAPID_SEED to try other cases.
export RAPID_SEED ?= 1

.PHONY: build test test-migration test-moves test-all lint demo demo-tenants pictures bench bench-full fuzz soak twins

build:
	go build -o bin/esctl ./cmd/esctl

# ESCTL_TEST_VERSION chooses the server: 7.10, 7.17, 8.19 or 9.0 for Elasticsearch; 1.3, 2.19 or 3.5 for OpenSearch.
test:
	$(WITH_SERVER) -brief -heap 2g -with-secured $(GO_TEST) -count=1 -timeout 30m $(TESTFLAGS) ./...

test-migration:
	$(WITH_SERVER) -brief -heap 2g $(GO_TEST) -count=1 $(TESTFLAGS) -run '^TestLive$$/^(migrate|behaviour|walkthrough)' ./cmd/esctl

# Each pair in both directions. make test has the pair 2.19 and 8.19.
test-moves:
	@failed=; \
	for pair in $(or $(PAIRS),7.17:8.19 8.19:9.0 7.17:2.19 1.3:3.5 2.19:3.5); do \
		ESCTL_TEST_URL= ESCTL_TEST_VERSION=$${pair%:*} $(WITH_SERVER) -brief go test -count=1 -run TestMoves ./internal/migrate/moves -other $${pair#*:} || failed="$$failed $$pair"; \
	done; \
	[ -z "$$failed" ] || { echo "Failed on:$$failed"; exit 1; }

test-all:
	@failed=; \
	for version in 7.17 8.19 9.0 2.19 3.5; do ESCTL_TEST_URL= ESCTL_TEST_VERSION=$$version $(MAKE) test || failed="$$failed $$version"; done; \
	for version in 7.10 1.3; do ESCTL_TEST_URL= ESCTL_TEST_VERSION=$$version $(MAKE) test-migration || failed="$$failed $$version"; done; \
	[ -z "$$failed" ] || { echo "Failed on:$$failed"; exit 1; }

lint:
	go vet ./...
	golangci-lint run

bench:
	$(WITH_SERVER) -heap 4g go test -p 1 -run '^$$' -bench '$(or $(BENCH),.)' -benchtime 1x -timeout 2h ./cmd/esctl

# The marketplace at its real size. It needs about 20 GB of disk.
bench-full:
	$(WITH_SERVER) -heap 4g go test -v -run '^$$' -bench FullSize -benchtime 1x -timeout 4h ./cmd/esctl -products $(or $(PRODUCTS),16000000)

# Each target in turn. An input that fails, or takes over 10 s, is saved under testdata/fuzz as a regression case.
fuzz:
	@grep -rHo --include='*_test.go' '^func Fuzz[A-Za-z]*' . | while IFS=': ' read -r file _ name; do \
		go test -run '^$$' -fuzz "^$$name\$$" -fuzztime $(or $(FUZZTIME),20s) -fuzzminimizetime 100x $(TESTFLAGS) "$$(dirname "$$file")" || exit; \
	done

# The demo always starts its own server, because it creates indices and moves an alias.
demo: build
	ESCTL_TEST_URL= $(WITH_SERVER) -heap 2g sh -ec ' \
		echo "Loading 200,000 products into 40 indices"; go run ./internal/dev/loadcatalogue; \
		ESCTL_URL=$$ESCTL_TEST_URL PATH="$(CURDIR)/bin:$$PATH" examples/marketplace/walkthrough.sh'

demo-tenants: build
	go build -o bin/ ./internal/dev/tenantstore/cmd/tenantstore
	ESCTL_TEST_URL= $(WITH_SERVER) -heap 2g sh -ec 'ESCTL_URL=$$ESCTL_TEST_URL PATH="$(CURDIR)/bin:$$PATH" examples/tenants/walkthrough.sh'

# The manual's pictures. It needs tmux, aha, chromium and pngquant.
pictures: build
	ESCTL_TEST_URL= $(WITH_SERVER) -brief -heap 2g sh -ec ' \
		go run ./internal/dev/loadcatalogue -products 50000; \
		ESCTL_URL=$$ESCTL_TEST_URL PATH="$(CURDIR)/bin:$$PATH" internal/dev/pictures.sh'

twins:
	for version in 8.19 2.19; do \
		ESCTL_TEST_URL= ESCTL_TEST_VERSION=$$version $(WITH_SERVER) -heap 2g go test -count=1 -timeout 1h -v ./internal/migrate/twins -cases $(or $(CASES),300) || exit; \
	done

soak:
	go test -count=1 -timeout 2h ./internal/migrate/simulation -schedules 20000 -follow-for 336h
	$(WITH_SERVER) -heap 2g -with-secured go test -count=1 -timeout 3h -parallel 3 -v ./internal/migrate/faults -run 'TestSchedules|TestAFollowerOutlasts' -schedules 200 -first-seed 1000 -restarts
	$(WITH_SERVER) -heap 2g go test -count=1 -timeout 1h -parallel 3 -v ./internal/migrate/faults -run TestMergeSchedules -merge-schedules 60 -first-seed 1000
