# make run          start the server on a generated sample
# make test         run the tests
# make test-clients run real clients against Winnow and PostgreSQL 15; needs server/clients/packages.txt
# make test-cluster run the S3 tests against seaweedfs, and the recipes of docs/cluster.md; needs the same and micromamba
# make dist         build an archive in dist/ with the program, its docs and the licences of what it links; VERSION names it
# make test-dist    run the README's first example from that archive, and after go install from a fresh clone
# make lint         check formatting, go vet and golangci-lint
# make bench        time TPC-H beside DuckDB; SCALE=10, SUITES=tpcds and BENCHFLAGS change it
# make conformance  count the sqllogictest records that pass, and check Parquet files from other writers;
#                   CORPUS=DIR, PARQUET_CORPUS=DIR and URL=postgres://... change it
# make differential compare generated queries with PostgreSQL 15; QUERIES=100000, SEED and URL change it
# make soak         keep 200 connections busy, and look for wrong answers and leaks; DURATION=10m and SOAKFLAGS=-race change it
# make faults       check that 100 kills, and as many crashes on a failing disk, lose no commit; ROUNDS changes it
# make sqlsmith     run the queries of Debian's sqlsmith against a new server; DURATION=1h and SEED change it
# make damage       read Parquet files with a byte changed or cut off, under a cap on memory; DAMAGES and SEED change it
# make fuzz         run each Go fuzz target in turn; FUZZTIME=10m changes it

HOST ?= 127.0.0.1
PORT ?= 5433
SCALE ?= 1
SUITES ?= tpch stored stream tpcds events topn filters constraints limits scale files objects steering
CORPUS ?= ../shared/testdata/sqllogictest
PARQUET_CORPUS ?= $(wildcard ../shared/testdata/parquet)
QUERIES ?= 5000
SEED ?= 1
DURATION ?= 10m
ROUNDS ?= 100
DAMAGES ?= 10000
FUZZTIME ?= 30s
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
DIST = winnow-$(VERSION)-$(shell go env GOOS)-$(shell go env GOARCH)

LINT_VERSION := 2.12.2
LINT := $(CURDIR)/.tools/golangci-lint-$(LINT_VERSION)/bin/golangci-lint
CLUSTER_TOOLS ?= $(CURDIR)/.tools/cluster

.PHONY: build dist test-dist run test test-clients test-cluster lint bench conformance differential soak faults sqlsmith damage fuzz clean

build:
	go build -o winnow .

dist:
	rm -rf 'dist/$(DIST)' && mkdir -p 'dist/$(DIST)'
	go build -trimpath -ldflags '-w -X github.com/winnowdb/winnow/server/cli.release=$(VERSION)' -o 'dist/$(DIST)/winnow' .
	go run ./server/cli/licenses >'dist/$(DIST)/THIRD_PARTY_LICENSES'
	echo '$(VERSION)' >'dist/$(DIST)/VERSION'
	cp -R README.md docs $(wildcard LICENSE*) 'dist/$(DIST)'
	tar -czf 'dist/$(DIST).tar.gz' -C dist '$(DIST)'
	rm -r 'dist/$(DIST)'

test-dist: dist
	.ci/install 'dist/$(DIST).tar.gz'

sample: server/cli/sample/main.go
	go run ./server/cli/sample $@
	@touch $@

run: build sample
	@printf '\nConnect from another terminal:\n\n    psql -h %s -p %s -U postgres\n\nand try:\n\n' '$(HOST)' '$(PORT)'
	@printf '    %s\n' \
		'SELECT s.name, count(*) AS trips, round(avg(t.minutes), 1) AS minutes, sum(t.fare) AS fares' \
		'FROM trips t JOIN stations s ON s.id = t.from_station' \
		"WHERE t.started >= '2025-07-01' GROUP BY s.name ORDER BY trips DESC LIMIT 5;" ''
	./winnow serve --listen '$(HOST):$(PORT)' sample

test:
	go test ./...

test-clients:
	go test -tags clients -count=1 ./server/clients

test-cluster: $(CLUSTER_TOOLS)/bin/weed
	WEED='$(CLUSTER_TOOLS)/bin/weed' go test -count=1 ./storage/s3
	SPARK_PYTHON='$(CLUSTER_TOOLS)/bin/python' go test -tags clients,cluster -count=1 -run Cluster ./server/clients

$(CLUSTER_TOOLS)/bin/weed:
	micromamba create -y -q -p '$(CLUSTER_TOOLS)' -c conda-forge seaweedfs=4.18 pyspark=4.1

lint: $(LINT)
	@files=$$(gofmt -l .) && [ -z "$$files" ] || { echo "gofmt would change: $$files"; exit 1; }
	go vet -tags clients,cluster ./...
	$(LINT) run --build-tags clients,cluster
	cd bench && go vet ./... && $(LINT) run

# micromamba fetches in seconds what takes minutes to compile.
$(LINT):
	{ command -v micromamba >/dev/null && micromamba create -y -q -p '$(@D:/bin=)' -c conda-forge golangci-lint=$(LINT_VERSION); } || \
		GOBIN='$(@D)' go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(LINT_VERSION)

bench: build
	cd bench && status=0 && for suite in $(SUITES); do \
		go run . $$suite -winnow ../winnow -scale $(SCALE) $(BENCHFLAGS) || status=1; \
	done; exit $$status

conformance:
	go run ./server/logictest/conformance $(if $(URL),-url '$(URL)') $(CONFORMANCEFLAGS) $(CORPUS)
	$(if $(PARQUET_CORPUS),WINNOW_PARQUET_CORPUS='$(abspath $(PARQUET_CORPUS))' go test -count=1 -run Corpus ./storage/parquet)

differential:
	go run ./server/logictest/differential -queries $(QUERIES) -seed $(SEED) $(if $(URL),-url '$(URL)')

soak:
	go test $(SOAKFLAGS) -count=1 -timeout 0 -v ./server/soaktest -duration $(DURATION) -connections 200 -seed $(SEED)

faults:
	go test -count=1 -timeout 0 -run 'Kill|InjectedFaults|DiskFilled|DamagedFiles' ./server/writetest -rounds $(ROUNDS)

sqlsmith:
	go test ./server/fuzztest -count=1 -timeout 0 -v -run SQLsmith -sqlsmith $(DURATION) -seed $(SEED)

damage:
	go test ./server/fuzztest -count=1 -timeout 0 -v -run DamagedParquet -damages $(DAMAGES) -seed $(SEED)

# Go fuzzes one target at a time. An input that fails is saved under its package's testdata/fuzz/.
fuzz:
	@grep -roE --include='*_test.go' '^func Fuzz\w+' . | sort | while IFS=': ' read -r file _ name; do \
		echo "$$name"; go test "$${file%/*}" -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 100x || exit 1; \
	done

clean:
	rm -rf winnow dist sample .tools
