# The binary is pure Go. Any other setting would also compile the Temporal server a second time.
export CGO_ENABLED := 0
# Property tests draw the same cases on every run. Override it to explore others.
export RAPID_SEED ?= 1

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
LDFLAGS := -s -w -X github.com/dualring/dualring/starter.release=$(VERSION)
TOOLS := $(CURDIR)/.tools
export DUALRING_TEST_BINARY := $(CURDIR)/bin/dualring

.PHONY: build demo test chaos bench lint race

build:
	@test -x bin/dualring || echo "The first build compiles the Temporal server, which takes several minutes."
	go build -ldflags '$(LDFLAGS)' -o bin/dualring ./cmd/dualring

demo: build
	bin/dualring demo

# The end-to-end tests run the binary, which Go's test cache knows nothing of.
test: build
	go test -count=1 -timeout 60m ./...

chaos: build
	go test -count=1 -timeout 120m -v ./e2e -run TestChaos -kills 300

bench: build
	go run ./bench $(BENCH)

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
