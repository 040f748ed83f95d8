# `make help` lists the targets; docs/development.md explains them.

PREFIX    ?= /usr/local
VERSION   ?= $(or $(patsubst v%,%,$(shell git describe --tags --match 'v[0-9]*' --dirty 2>/dev/null)),0.0.0-dev)
IMAGE     ?= localhost/jvmsight:latest
ENGINE    ?= $(if $(shell command -v podman),podman,docker)
CA_ROOTS  ?= $(firstword $(wildcard /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt))
KERNELS   ?= 5.10 6.1 6.12
TESTFLAGS ?=
BENCH     ?= .
FUZZTIME  ?= 3s

# The same settings for every target, so that all share one build cache.
export CGO_ENABLED := 0
export GOFLAGS := $(sort $(shell go env GOFLAGS) -trimpath)

SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DELETE_ON_ERROR:
# Tests that need a CPU take the greatest weight, so they must not compete with each other.
.NOTPARALLEL:

GO_BUILD  = go build -ldflags '-s -w -X main.version=$(VERSION)'
# jvmsight would launch the tests' commands as the user that sudo names.
ROOT_TEST = go test -exec '$(CURDIR)/scripts/as-root env -u SUDO_UID -u SUDO_GID -u SUDO_USER' \
	-p 1 -count 1 -timeout 30m $(TESTFLAGS)

# A target selects its tests by package, and in no other way.
E2E_PACKAGES  = $(addprefix ./internal/e2e/,core jvm targets omr serve)
JDK_PACKAGES  = ./internal/e2e/core ./internal/e2e/jvm ./internal/hotspot/...
# Outside internal/e2e, the packages with a test that asks for root, and the rest.
ROOT_PACKAGES = ./internal/kernel/... ./internal/launch ./internal/native ./internal/proc ./internal/hotspot/...
UNIT_PACKAGES = $(filter-out $(shell go list $(ROOT_PACKAGES) ./internal/e2e/... ./internal/bench),$(shell go list ./...))

JDK = $(or $(shell scripts/system-jdk),$(error no JDK))
E2E = JVMSIGHT_BIN=$(CURDIR)/jvmsight JVMSIGHT_CLASSES=$(CURDIR)/build/classes
RACE_E2E = $(E2E) JVMSIGHT_BIN=$(CURDIR)/build/race/jvmsight GORACE='halt_on_error=1 atexit_sleep_ms=0'
WORKLOADS = $(wildcard internal/e2e/testdata/*.java)

.PHONY: bench build demo install uninstall image dist generate check-generated lint \
	test test-commands test-stress test-race fuzz test-jdks test-all-jdks test-newest-jdks test-unusual-jvms test-containers test-exporters test-packages test-vm test-arm64 screenshots clean help

build: ## Build ./jvmsight; needs only Go
	$(GO_BUILD) -o jvmsight ./cmd/jvmsight

demo: build build/classes ## Record a Java program with planted faults, and write its report
	scripts/as-root ./jvmsight record --force -o build/demo.jsonl -- $(JDK)/bin/java -XX:+UseSerialGC -cp build/classes Demo
	./jvmsight report build/demo.jsonl --force --html build/demo.html
	./jvmsight report build/demo.jsonl
	@echo; echo "Open the charts and the flame graph: file://$(CURDIR)/build/demo.html"

# Under sudo, PATH may have no Go, so an existing binary is not built again.
jvmsight:
	$(MAKE) build

# The files under PREFIX that `jvmsight manual` prints.
MANUALS = man:share/man/man1/jvmsight.1 bash:share/bash-completion/completions/jvmsight \
	zsh:share/zsh/site-functions/_jvmsight fish:share/fish/vendor_completions.d/jvmsight.fish

install: jvmsight ## Install ./jvmsight, its systemd unit, man page and completions under PREFIX
	for manual in $(MANUALS); do ./jvmsight manual $${manual%:*} | install -D -m 644 /dev/stdin $(DESTDIR)$(PREFIX)/$${manual#*:}; done
	install -D -m 755 jvmsight $(DESTDIR)$(PREFIX)/bin/jvmsight
	install -d $(DESTDIR)$(PREFIX)/lib/systemd/system
	sed 's|/usr/bin/jvmsight|$(PREFIX)/bin/jvmsight|' deploy/jvmsight.service \
		>$(DESTDIR)$(PREFIX)/lib/systemd/system/jvmsight.service

uninstall: ## Remove what install added
	rm -f $(DESTDIR)$(PREFIX)/bin/jvmsight $(DESTDIR)$(PREFIX)/lib/systemd/system/jvmsight.service
	for manual in $(MANUALS); do rm -f $(DESTDIR)$(PREFIX)/$${manual#*:}; done

image: build ## Build the container image from ./jvmsight, pulling nothing
	rm -rf build/image && mkdir -p build/image
	cp jvmsight build/image/
	install -m 644 $(or $(CA_ROOTS),$(error No CA roots were found: install ca-certificates, or set CA_ROOTS to a PEM file)) build/image/ca-certificates.crt
	scripts/licenses >build/image/LICENSES.txt
	sed -n '/^FROM scratch/,$${s|--from=build /out/|./|;p}' Dockerfile >build/image/Dockerfile
	$(ENGINE) build --tag $(IMAGE) build/image

dist: ## Build archives, .deb and .rpm packages and checksums in dist/
	for arch in amd64 arm64; do GOARCH=$$arch $(GO_BUILD) -o build/$$arch/jvmsight ./cmd/jvmsight; done
	scripts/package $(VERSION) amd64 arm64

generate: ## Compile the BPF programs and their Go bindings
	scripts/need clang-19 llvm-strip-19=llvm-19 /usr/include/bpf/bpf_helpers.h=libbpf-dev
	go generate .

check-generated: generate ## Fail if the committed BPF objects are out of date
	git diff --exit-code --stat -- internal/kernel
	! git ls-files --others --exclude-standard internal/kernel | grep .

lint: ## Check the Go code, go.mod and the scripts
	scripts/need shellcheck
	shellcheck --external-sources scripts/* .ci/run
	go mod tidy -diff
	go vet ./...
	"$$(scripts/fetch-tool golangci-lint 2.12.2)" run ./...

test: build build/classes ## Run the unit tests, and the end-to-end tests on this machine's JDK
	scripts/need gcc /usr/include/stdio.h=libc6-dev objcopy=binutils chromium jq zsh fish mandoc
	$(E2E) go test $(TESTFLAGS) $(UNIT_PACKAGES)
	$(E2E) JVMSIGHT_JDKS=$(JDK) $(ROOT_TEST) $(ROOT_PACKAGES) $(E2E_PACKAGES)

test-commands: build build/classes ## Run each command, top and the reports as a user would
	scripts/need gcc /usr/include/stdio.h=libc6-dev tmux chromium jq zsh fish mandoc
	$(E2E) JVMSIGHT_JDKS=$(JDK) $(ROOT_TEST) ./internal/e2e/cli ./internal/e2e/views

test-stress: build build/classes ## Overload jvmsight, and stop, wedge and kill the JVMs that it watches
	scripts/need gcc /usr/include/stdio.h=libc6-dev objcopy=binutils
	$(E2E) JVMSIGHT_JDKS=$(JDK) $(ROOT_TEST) ./internal/e2e/stress

# The race detector needs cgo. jvmsight stops at its first race, which fails the test.
test-race: export CGO_ENABLED := 1
test-race: build/classes ## Run the unit tests, and serve's end-to-end tests, under the race detector
	scripts/need gcc /usr/include/stdio.h=libc6-dev objcopy=binutils
	go build -race -o build/race/jvmsight ./cmd/jvmsight
	$(RACE_E2E) go test -race $(TESTFLAGS) $(UNIT_PACKAGES)
	$(RACE_E2E) JVMSIGHT_JDKS=$(JDK) $(ROOT_TEST) -race $(ROOT_PACKAGES) ./internal/e2e/serve

fuzz: build/classes ## Run each fuzz target for FUZZTIME
	scripts/need gcc /usr/include/stdio.h=libc6-dev objcopy=binutils
	$(E2E) scripts/fuzz $(FUZZTIME) $(UNIT_PACKAGES) $(ROOT_PACKAGES)

test-jdks: build build/classes ## Test the probes and layouts of JDK 8 to 25, and everything on the oldest and the newest
	scripts/need gcc /usr/include/stdio.h=libc6-dev objcopy=binutils
	jdks=$$(scripts/fetch-jdks 8 trixie-25); $(E2E) JVMSIGHT_JDKS=$$jdks $(ROOT_TEST) $(JDK_PACKAGES)
	jdks=$$(scripts/fetch-jdks 11 20 21 23); $(E2E) JVMSIGHT_JDKS=$$jdks $(ROOT_TEST) $(filter-out %/jvm,$(JDK_PACKAGES))

test-all-jdks: build build/classes ## Test everything on each of those JDKs, with every collector
	scripts/need gcc /usr/include/stdio.h=libc6-dev objcopy=binutils
	jdks=$$(scripts/fetch-jdks); $(E2E) JVMSIGHT_JDKS=$$jdks $(ROOT_TEST) $(JDK_PACKAGES)

test-newest-jdks: build build/classes ## The same on JDK 26 and 27, from Debian sid
	scripts/need gcc /usr/include/stdio.h=libc6-dev objcopy=binutils
	jdks=$$(scripts/fetch-jdks newest); $(E2E) JVMSIGHT_JDKS=$$jdks $(ROOT_TEST) $(JDK_PACKAGES)

test-unusual-jvms: build build/classes ## Require right figures, or none, of JDK 9, 10, 22 and 24, GraalVM and Zero
	jdks=$$(scripts/fetch-jdks unusual); $(E2E) JVMSIGHT_JDKS=$$jdks $(ROOT_TEST) ./internal/e2e/unusual

test-containers: build/classes ## Run the image with podman against JVMs in other containers
	scripts/need podman runc /etc/ssl/certs/ca-certificates.crt=ca-certificates
	$(MAKE) image ENGINE='scripts/as-root podman' IMAGE=localhost/jvmsight:test
	$(E2E) JVMSIGHT_JDKS=$(JDK) $(ROOT_TEST) ./internal/e2e/deploy/containers

test-exporters: build build/classes ## Run serve and deploy/ against Prometheus, an OTLP receiver and kube-apiserver
	scripts/need systemd-analyze=systemd
	tools=$$(scripts/fetch-exporters); $(E2E) JVMSIGHT_JDKS=$(JDK) JVMSIGHT_EXPORTERS=$$tools \
		$(ROOT_TEST) ./internal/e2e/deploy/exporters

test-packages: build build/classes dist ## Install each package outside the checkout and run it
	scripts/need rpm
	$(E2E) JVMSIGHT_JDKS=$(JDK) $(ROOT_TEST) ./internal/e2e/deploy/packages

GUEST_TEST = sh -c 'cd internal/e2e/core && exec ../../../build/$(1)/core.test -test.v'

test-vm: build build/classes ## Run the core end-to-end tests on each of KERNELS under QEMU
	go test -c -o build/guest/ ./internal/e2e/core
	for kernel in $(KERNELS); do \
		$(E2E) JVMSIGHT_JDKS=$(JDK) JVMSIGHT_SLOW=1 scripts/vm $$kernel $(call GUEST_TEST,guest); \
	done

test-arm64: build/classes ## The same on arm64, with Linux 6.12 and JDK 21
	GOARCH=arm64 $(GO_BUILD) -o build/arm64/jvmsight ./cmd/jvmsight
	GOARCH=arm64 go test -c -o build/arm64/ ./internal/e2e/core
	$(E2E) JVMSIGHT_BIN=$(CURDIR)/build/arm64/jvmsight JVMSIGHT_JDKS=/jdk JVMSIGHT_SLOW=1 \
		scripts/vm 6.12/arm64 $(call GUEST_TEST,arm64)

screenshots: build build/classes ## Take pictures of each fault in build/screenshots, and those in docs/images
	scripts/need tmux chromium
	$(E2E) JVMSIGHT_JDKS=$(JDK) $(ROOT_TEST) ./internal/e2e/screenshots
	cp build/screenshots/docs/*.png docs/images/

bench: build build/classes ## Measure jvmsight beside its peers; wants an idle machine
	scripts/need /usr/sbin/cpudist=libbpf-tools bpftrace top=procps pidstat=sysstat wrk /usr/bin/time=time \
		/usr/share/java/tomcat10-embed-core.jar=libtomcat10-embed-java /usr/share/java/tomcat10-annotations-api.jar=libtomcat10-java \
		/usr/share/java/HikariCP.jar=libhikaricp-java /usr/share/java/h2.jar=libh2-java /usr/share/java/slf4j-nop.jar=libslf4j-java
	jdks=$$(scripts/fetch-jdks); $(E2E) JVMSIGHT_JDKS=$(JDK):$$jdks $(ROOT_TEST) -v -run '^$$' -bench '$(BENCH)' -benchtime 1x ./internal/bench

build/classes: $(WORKLOADS)
	rm -rf $@
	$(JDK)/bin/javac -encoding UTF-8 --release 8 -Xlint:-options -d $@ $^

clean: ## Remove what was built; downloads stay in the cache
	rm -rf jvmsight build dist

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "%-16s %s\n", $$1, $$2 }' Makefile
