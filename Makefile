# The binary is pure Go. Any other setting would also compile the Temporal server a second time.
export CGO_ENABLED := 0
# Property tests draw the same cases on every run. Override it to explore others.
export RAPID_SEED ?= 1

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
LDFLAGS := -s -w -X github.com/dualring/dualring/starter.release=$(VERSION)
TOOLS := $(CURDIR)/.tools
export DUALRING_TEST_BINARY := $(CURDIR)/bin/dualring

PREFIX ?= $(HOME)/.local
PLATFORMS ?= linux-amd64 linux-arm64 darwin-amd64 darwin-arm64

.PHONY: build install dist demo test chaos bench field lint race

build:
	@test -x bin/dualring || echo "The first build compiles the Temporal server, which takes several minutes."
	go build -ldflags '$(LDFLAGS)' -o bin/dualring ./cmd/dualring

install: build
	install -d '$(DESTDIR)$(PREFIX)/bin'
	install -m 755 bin/dualring '$(DESTDIR)$(PREFIX)/bin/dualring'

# Each platform compiles the Temporal server again. -trimpath keeps this machine's paths out of the archives.
dist:
	rm -rf dist && mkdir dist && cp LICENSE README.md dist/
	set -e; for platform in $(PLATFORMS); do \
		GOOS=$${platform%-*} GOARCH=$${platform#*-} go build -trimpath -ldflags '$(LDFLAGS)' -o dist/dualring ./cmd/dualring; \
		tar -C dist -czf dist/dualring-$(VERSION)-$$platform.tar.gz dualring LICENSE README.md; \
	done
	cd dist && rm dualring LICENSE README.md && $$(command -v sha256sum || echo shasum -a 256) *.tar.gz > SHA256SUMS

demo: build
	bin/dualring demo

# The end-to-end tests run the binary, which Go's test cache knows nothing of.
test: build
	go test -count=1 -timeout 60m ./...

chaos: build
	go test -count=1 -timeout 120m -v ./e2e -run TestChaos -kills 300

bench: build
	go run ./bench $(BENCH)

field: build
	go run ./field $(FIELD) $(REPOS)

lint: $(TOOLS)/golangci-lint $(TOOLS)/workflowcheck
	go vet ./...
	$(TOOLS)/golangci-lint run
	$(TOOLS)/workflowcheck -test=false ./workflows

# The race detector needs cgo, so it runs only where the server is not linked.
race:
	CGO_ENABLED=1 go test -race ./internal/awake ./internal/proc ./internal/secret ./internal/workspace

$(TOOLS)/golangci-lint:
	GOBIN=$(TOOLS) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

$(TOOLS)/workflowcheck:
	GOBIN=$(TOOLS) go install go.temporal.io/sdk/contrib/tools/workflowcheck@v0.6.0
