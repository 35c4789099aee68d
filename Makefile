# Tools that the checks need are installed under TOOLS the first time they are used.
TOOLS ?= $(HOME)/.cache/rankcoord
TESTFLAGS ?=

LINT_VERSION := 2.12.2
GOLANGCI_LINT := $(TOOLS)/golangci-lint-$(LINT_VERSION)/bin/golangci-lint
TAGS := frameworks,system,bench

FRAMEWORKS := python=3.12 pytorch-cpu lightning transformers accelerate numpy pytest pip setuptools
# Named for the list, so that an environment with other packages is made again.
FRAMEWORKS_STAMP := $(TOOLS)/frameworks/.installed-$(firstword $(shell echo $(FRAMEWORKS) | cksum))
# The oldest glibc that the Linux programs from `make dist` run on.
ARCH := $(shell uname -m)
OLD_GLIBC := $(TOOLS)/sysroot-2.28/$(ARCH)-conda-linux-gnu/sysroot
KUBERNETES_VERSION := 1.34
KUBERNETES := $(TOOLS)/kubernetes-$(KUBERNETES_VERSION)/bin
JOBSET_VERSION := v0.10.1

# NVML's header marks old calls as deprecated, and go-nvml wraps them all.
export CGO_CFLAGS ?= -O2 -g -Wno-deprecated-declarations
export COORD_TEST_PYTHON ?= $(TOOLS)/frameworks/bin/python
export COORD_TEST_JAX_PYTHON ?= $(TOOLS)/jax/bin/python
export COORD_TEST_DEBIAN ?= $(TOOLS)/debian-bookworm.tar
export COORD_TEST_JOBSET ?= $(TOOLS)/jobset-$(JOBSET_VERSION).yaml
WITH_TOOLS := PATH="$(KUBERNETES):$$PATH:$(TOOLS)/tools/bin"
# The folders that have a kind of test. Linking the others' tests would cost a minute.
having = $(sort $(dir $(shell grep -rl --include='*_test.go' '^func $(1)' ./probe ./integration)))

.PHONY: build demo test test-frameworks test-system lint cross soak bench bench-full dist sysroot tools container-tools clean

build: ## the three programs, in bin/
	go build -o bin/ ./cmd/...

demo: build ## a cluster on this machine, four workers and their groups
	@scripts/demo.sh

test: ## every test that needs only Go and gcc
	go test $(TESTFLAGS) -count=1 ./...

test-frameworks: $(COORD_TEST_PYTHON) $(COORD_TEST_JAX_PYTHON) ## real PyTorch, Lightning, Transformers, Accelerate and JAX
	cd python && $(COORD_TEST_PYTHON) -m pytest -q -rs
	go test $(TESTFLAGS) -count=1 -timeout 20m -tags frameworks -run '^TestFrameworks' $(call having,TestFrameworks)

test-system: $(TOOLS)/tools/bin/etcd $(COORD_TEST_PYTHON) container-tools ## as root: partitions, Slurm, alerts, Compose, the browser, DXCore
	$(WITH_TOOLS) go test $(TESTFLAGS) -count=1 -timeout 20m -tags system -run '^TestSystem' $(call having,TestSystem)

# golangci-lint's shared cache replays findings under the paths of other checkouts.
lint: $(GOLANGCI_LINT) $(TOOLS)/tools/bin/etcd ## the type checkers and linters, for Go and Python
	go vet -tags $(TAGS) ./...
	GOLANGCI_LINT_CACHE="$(CURDIR)/.cache/golangci-lint" $(GOLANGCI_LINT) run --allow-parallel-runners
	$(WITH_TOOLS) ruff check .
	cd python && $(WITH_TOOLS) mypy

# Nothing runs these builds, so they are spared the optimiser. The tests build for Linux with cgo, so
# only the packages that use cgo or call the kernel are built for it again.
# etcd takes minutes to compile, so the packages that import it are built here only for Windows.
# integration/layout checks that they have no file for macOS alone.
compile = CGO_ENABLED=0 GOOS=$(1) GOARCH=$(2) go build -gcflags='all=-N -l -dwarf=false' -ldflags='-s -w'
WITHOUT_ETCD = $(shell go list -f '{{.ImportPath}} {{.Deps}}' ./api ./cmd/... ./examples/... ./groups ./internal/... ./launcher/... ./probe/... | grep -v go.etcd.io | cut -d' ' -f1)
cross: ## compile without cgo, for each platform
	$(call compile,linux,arm64) ./probe/... ./launcher/...
	$(call compile,darwin,arm64) $(WITHOUT_ETCD)
	$(call compile,windows,amd64) ./cmd/... ./examples/...

soak: export COORD_SOAK_SEED := $(or $(COORD_SOAK_SEED),$(strip $(shell od -An -N4 -tu4 /dev/urandom)))
soak: ## as root: a long simulation of the planner, then 1,000 faults on the real binaries, half of them in a hosted job
	@echo "to repeat this run: make soak COORD_SOAK_SEED=$$COORD_SOAK_SEED"
	go test -count=1 -timeout 0 -run '^TestSimulation' ./coordinator/internal/planner -rapid.seed=$(COORD_SOAK_SEED) -rapid.checks=20000 -rapid.steps=100
	COORD_SOAK_FAULTS=500 go test -v -count=1 -timeout 0 -tags system -run '^TestSystemSoak' ./integration/faults

bench: $(COORD_TEST_PYTHON) ## every headline figure beside its baseline, in about 15 minutes
	COORD_BENCH_QUICK=1 go test $(TESTFLAGS) -v -count=1 -timeout 0 -tags bench ./integration/bench

bench-full: $(COORD_TEST_PYTHON) ## every speed and memory goal, in over two hours
	go test $(TESTFLAGS) -v -count=1 -timeout 0 -tags bench ./integration/bench

dist: $(TOOLS)/tools/bin/etcd ## archives, wheels and checksums, in dist/
	PYTHON=$(TOOLS)/tools/bin/python TOOLS=$(TOOLS) scripts/dist.sh

sysroot: $(OLD_GLIBC)/lib64/libc.so.6 ## print where the old glibc is
	@echo $(OLD_GLIBC)

tools: $(GOLANGCI_LINT) $(TOOLS)/tools/bin/etcd $(COORD_TEST_PYTHON) $(COORD_TEST_JAX_PYTHON) $(OLD_GLIBC)/lib64/libc.so.6 container-tools ## as root: all that the checks install, ahead of time

# The Dockerfile's build has no network in the tests, and takes its modules from Go's cache.
container-tools: $(KUBERNETES)/helm $(COORD_TEST_DEBIAN) $(COORD_TEST_JOBSET) ## as root: what the tests of Docker and Kubernetes download
	go mod download

clean:
	rm -rf bin dist .cache

conda = @command -v micromamba >/dev/null || { echo "make needs micromamba to install $(2)" >&2; exit 1; }; \
	echo "installing $(2) from conda-forge" >&2; micromamba create -q -y -p $(TOOLS)/$(1) -c conda-forge $(2) >&2

$(GOLANGCI_LINT):
	$(call conda,golangci-lint-$(LINT_VERSION),golangci-lint=$(LINT_VERSION))

$(TOOLS)/tools/bin/etcd:
	$(call conda,tools,ruff mypy docker-compose etcd pip setuptools)

$(TOOLS)/frameworks/bin/python: $(FRAMEWORKS_STAMP) ;

$(FRAMEWORKS_STAMP):
	$(call conda,frameworks,$(FRAMEWORKS))
	@touch $@

$(OLD_GLIBC)/lib64/libc.so.6:
	$(call conda,sysroot-2.28,sysroot_linux-$(ARCH:x86_%=%)=2.28)

$(TOOLS)/jax/bin/python:
	$(call conda,jax,python=3.12 jax)

$(KUBERNETES)/helm:
	$(call conda,kubernetes-$(KUBERNETES_VERSION),kubernetes-server=$(KUBERNETES_VERSION) kubernetes-client=$(KUBERNETES_VERSION) kubernetes-helm=4)

$(TOOLS)/debian-bookworm.tar:
	scripts/debian-image.sh $@

$(TOOLS)/jobset-$(JOBSET_VERSION).yaml:
	go -C / mod download sigs.k8s.io/jobset@$(JOBSET_VERSION)
	install -D -m 644 "$$(go env GOMODCACHE)/sigs.k8s.io/jobset@$(JOBSET_VERSION)/config/components/crd/bases/jobset.x-k8s.io_jobsets.yaml" $@
