GO ?= go
GOLANGCI_LINT ?= golangci-lint
TEMPL ?= $(GO) tool templ
export CGO_ENABLED ?= 0
# With a release's flags everywhere, each package is compiled once for all targets.
export GOFLAGS := $(shell $(GO) env GOFLAGS) -trimpath
# The property tests draw the same cases on every run. RAPID_SEED=0 draws new ones.
export RAPID_SEED ?= 1
export RAPID_NOFAILFILE ?= true

# Every folder with a tsconfig.json is type-checked, so a new one needs no line here.
TS_PROJECTS := $(shell find . -name tsconfig.json -not -path '*/node_modules/*' -not -path './.cache/*' -not -path '*/testdata/*')

# The linter vets. go test would do it again, and read every dependency for that.
TEST := $(GO) test -vet=off

# The race detector would make these many times slower to build and to run. All but scrypt
# are translated C, whose memory it does not watch anyway. List no package that uses
# sync.Map: its unwatched copy would serve every package, and races would be reported falsely.
UNWATCHED := modernc.org/libc modernc.org/sqlite/lib modernc.org/libquickjs golang.org/x/crypto/scrypt
RACE := -race -gcflags='all=-dwarf=false' $(foreach package,$(UNWATCHED),-gcflags='$(package)=-dwarf=false -race=false')

.PHONY: build generate test race lint lint-generated lint-go lint-types lint-systems e2e soak bench dist

build:
	$(GO) build -o bin/ ./cmd/magpie

# The window's templates become Go code, which is committed.
generate:
	$(TEMPL) generate -path internal/web -log-level warn

test:
	$(TEST) $(ARGS) ./...

# The same tests under the race detector, which needs a C compiler. -short gives the
# longest of them fewer cases. By default the detector would idle for a second after
# each of the commands that the tests run.
race:
	CGO_ENABLED=1 GORACE=atexit_sleep_ms=0 $(TEST) $(RACE) -short $(ARGS) ./...

lint: lint-generated lint-go lint-types lint-systems

lint-generated:
	$(TEMPL) generate -path internal/web -log-level warn -check

# Runs the linters and gofmt, as .golangci.yml sets them.
lint-go:
	$(GOLANGCI_LINT) run ./...

# The linter sees only this system's files.
lint-systems:
	$(GO) build -o bin/ ./scripts/vet
	GOOS=darwin GOARCH=arm64 bin/vet ./...
	GOOS=windows GOARCH=amd64 bin/vet ./...

lint-types: node_modules/.package-lock.json
	@set -e; for project in $(TS_PROJECTS); do echo tsc -p $$project; node_modules/.bin/tsc -p $$project; done

node_modules/.package-lock.json: package-lock.json
	npm ci --ignore-scripts --no-audit --no-fund

# Installs the real agents into .cache/e2e on first use.
e2e:
	$(TEST) -tags e2e -count=1 -timeout 15m ./e2e $(ARGS)

# Runs the soak against a build with the race detector. ARGS="-soak 10m" gives the long form.
soak:
	CGO_ENABLED=1 $(GO) build $(RACE) -o bin/magpie-race ./cmd/magpie
	MAGPIE_E2E_BINARY=$(CURDIR)/bin/magpie-race $(TEST) -tags e2e -count=1 -timeout 1h ./e2e -v -run 'Soak$$' $(ARGS)

bench:
	$(GO) run ./bench $(ARGS)

dist:
	$(GO) run ./scripts/dist $(ARGS)
