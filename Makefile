# The front door: each target is a line or two that calls CMake or a script in tools/.

# What ships is built with -O2, and so is what `make test` tries, since the simulation needs most of that build
# anyway. The demo, the sandbox and single layers of tests use -O0, which compiles in far less time.
BUILD ?= build
QUICK_BUILD ?= $(BUILD)/quick
SANITIZED_BUILD ?= $(BUILD)/sanitized
# For the other of amd64 and arm64.
CROSS_BUILD := $(BUILD)/cross
JOBS ?= $(shell nproc)
# Debian's own, which is the one that sees Debian's pytest.
PYTHON ?= /usr/bin/python3

SEEDS ?= 1000
FIRST_SEED ?= 1
FUZZ_SECONDS ?= 300
BENCH ?= rollout
PREFIX ?= /usr/local

PROGRAMS := --target refit-operator refit-agent kubectl-refit
RELEASE_BINS := --bin $(BUILD)/bin $(CROSS_BUILD)/bin
CONFIGURE := cmake -S . -G Ninja -DCMAKE_CXX_COMPILER_LAUNCHER=ccache --log-level=WARNING
RUN_TESTS := $(PYTHON) -m tools.run_tests --build

# apt takes one caller at a time, and Ninja already uses every core.
.NOTPARALLEL:
.PHONY: all help setup install images dist push demo sandbox sandbox-down test test-unit test-integration test-dashboard test-e2e lint format \
	simulate test-mutants test-faults test-standby test-release test-versions test-sanitize fuzz test-placement bench clean everything quick-programs quick-everything

all: $(BUILD)/build.ninja ## Build the three programs into build/bin
	cmake --build $(BUILD) --parallel $(JOBS) $(PROGRAMS)

help: ## List the targets
	@awk -F':.*## ' '/^[a-z0-9-]+:.*## / {printf "  make %-17s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

setup: ## Install all that the other targets need; each also does so for itself
	@tools/setup

install: all ## Install the plugin and its agent under PREFIX, and below DESTDIR if that is set
	tools/install $(BUILD)/bin "$(DESTDIR)$(PREFIX)"

dist: setup-sandbox release-images static-plugins ## Write a release's files to build/dist; DIST_URL is where you will serve them
	$(PYTHON) -m tools.dist $(BUILD)/dist --images $(BUILD)/release-images $(RELEASE_BINS) $(if $(DIST_URL),--url "$(DIST_URL)")

push: release-images ## Copy the images to your own registry: REGISTRY=registry.example.com/team; SIGNING_KEY signs them
	$(PYTHON) -m tools.push $(BUILD)/release-images "$(REGISTRY)" $(if $(SIGNING_KEY),--key "$(SIGNING_KEY)") $(PUSH_FLAGS)

images: setup-images all ## Pack the operator, the agent and the examples into build/images, for this machine's architecture
	$(PYTHON) -m tools.images $(BUILD)/images --bin $(BUILD)/bin

demo: setup-sandbox quick-programs ## Roll the examples out to a throw-away cluster
	$(PYTHON) -m tools.demo --bin $(QUICK_BUILD)/bin

sandbox: setup-sandbox quick-programs ## Start a cluster with Refit installed, and leave it up
	$(PYTHON) -m tools.sandbox up --bin $(QUICK_BUILD)/bin

sandbox-down: ## End that cluster
	$(PYTHON) -m tools.sandbox down

test: setup-sandbox setup-test setup-browser simulate everything ## Run 1,000 seeds, the unit, integration and browser tests, and short ones on real nodes
	@$(RUN_TESTS) $(BUILD) unit tools authoring integration dashboard e2e-short

test-unit: setup-sandbox quick-everything ## Run only the C++ tests
	@$(RUN_TESTS) $(QUICK_BUILD) unit

test-integration: setup-sandbox setup-test quick-everything ## Run only the tests against a real control plane
	@$(RUN_TESTS) $(QUICK_BUILD) integration

test-dashboard: setup-sandbox setup-test setup-browser quick-programs ## Drive the page in Chromium; SCREENSHOTS=FOLDER keeps its views
	@$(RUN_TESTS) $(QUICK_BUILD) dashboard

test-versions: setup-sandbox setup-test setup-versions everything ## Run them against the oldest and the newest Kubernetes
	@K8S_BIN=.tools/oldest_kubernetes/bin $(RUN_TESTS) $(BUILD) integration
	@$(RUN_TESTS) $(BUILD) integration

test-e2e: setup-sandbox setup-test setup-upgrade all ## Run every test on real nodes, kubeadm upgrades included
	@$(RUN_TESTS) $(BUILD) e2e upgrade

.PHONY: test-vm
test-vm: setup-sandbox setup-test setup-vm all ## Try kernels, power cuts and cgroup v2 on a virtual machine; ACCEL names QEMU's accelerator
	@$(RUN_TESTS) $(BUILD) vm

test-faults: setup-sandbox setup-test all ## Kill, restart and silence real parts during rollouts
	@$(RUN_TESTS) $(BUILD) faults

test-standby: setup-sandbox setup-test quick-programs ## Try standby volumes under Kubernetes' own controllers
	@$(RUN_TESTS) $(QUICK_BUILD) standby

test-release: setup-sandbox setup-test setup-release setup-emulation release-images static-plugins ## Try the release's files, the chart's life and its alerts
	@$(RUN_TESTS) $(BUILD) release

test-cross: setup-sandbox setup-test setup-static setup-emulation cross-programs ## Run the C++ tests and a rollout as arm64, under emulation
	cmake --build $(CROSS_BUILD) --parallel $(JOBS) --target all static-plugin
	@$(PYTHON) -m tools.emulation $(RUN_TESTS) $(CROSS_BUILD) unit cross

test-sanitize: setup-sandbox $(SANITIZED_BUILD)/build.ninja ## Run the C++ tests and 100 seeds under ASan and UBSan
	cmake --build $(SANITIZED_BUILD) --parallel $(JOBS) --target all simulate
	$(SANITIZED_BUILD)/tests/simulate --seeds 100 --first-seed $(FIRST_SEED) --jobs $(JOBS)
	@$(RUN_TESTS) $(SANITIZED_BUILD) unit

fuzz: $(SANITIZED_BUILD)/build.ninja ## Fuzz each parser for FUZZ_SECONDS; ONLY=TARGET narrows it
	cmake --build $(SANITIZED_BUILD) --parallel $(JOBS) --target fuzzer
	$(PYTHON) -m tools.fuzz --build $(SANITIZED_BUILD) --seconds $(FUZZ_SECONDS) --jobs $(JOBS) $(ONLY)

simulate: $(BUILD)/build.ninja ## Check the gate's promises under faults; SEEDS=N FIRST_SEED=K
	cmake --build $(BUILD) --parallel $(JOBS) --target simulate
	$(BUILD)/tests/simulate --seeds $(SEEDS) --first-seed $(FIRST_SEED) --jobs $(JOBS)

test-mutants: setup-build ## Plant faults that the simulation must catch; ONLY=NAME narrows it
	$(PYTHON) -m tools.mutants --build $(BUILD) --seeds $(SEEDS) --jobs $(JOBS) $(ONLY)

test-placement: setup-sandbox setup-test $(QUICK_BUILD)/build.ninja ## Compare the placement filters with kube-scheduler
	cmake --build $(QUICK_BUILD) --parallel $(JOBS) --target placement-judge
	REFIT_BIN=$(QUICK_BUILD)/bin $(PYTHON) -m pytest -s tests/placement

bench: setup-sandbox setup-bench all ## Measure; BENCH="rollout --nodes 100" says what
	cmake --build $(BUILD) --parallel $(JOBS) --target bench-record bench-play bench-training
	$(PYTHON) -m tools.bench $(BENCH) --bin $(BUILD)/bin

lint: setup-lint $(QUICK_BUILD)/build.ninja ## Run the linters; ONLY=src/planner narrows clang-tidy
	@cmake --build $(QUICK_BUILD) --target build.ninja >/dev/null
	@tools/lint $(QUICK_BUILD) $(ONLY)

format: setup-lint ## Format the C++ and Python sources
	@tools/lint --format

clean: ## Remove the build folders
	rm -rf $(QUICK_BUILD) $(SANITIZED_BUILD) $(BUILD)

setup-%:
	@tools/setup $*

everything: $(BUILD)/build.ninja
	cmake --build $(BUILD) --parallel $(JOBS)

.PHONY: test-cross cross-programs static-plugins release-images

cross-programs: setup-cross $(CROSS_BUILD)/build.ninja
	cmake --build $(CROSS_BUILD) --parallel $(JOBS) --target refit-operator refit-agent

static-plugins: setup-static all cross-programs
	cmake --build $(BUILD) --parallel $(JOBS) --target static-plugin
	cmake --build $(CROSS_BUILD) --parallel $(JOBS) --target static-plugin

release-images: setup-images setup-dist all cross-programs
	$(PYTHON) -m tools.multiplatform $(BUILD)/release-images $(RELEASE_BINS)

quick-programs: $(QUICK_BUILD)/build.ninja
	cmake --build $(QUICK_BUILD) --parallel $(JOBS) $(PROGRAMS)

quick-everything: $(QUICK_BUILD)/build.ninja
	cmake --build $(QUICK_BUILD) --parallel $(JOBS)

$(BUILD)/build.ninja: | setup-build
	$(CONFIGURE) -B $(BUILD) -DCMAKE_BUILD_TYPE=Release

$(CROSS_BUILD)/build.ninja: | setup-build setup-cross
	$(CONFIGURE) -B $(CROSS_BUILD) -DCMAKE_BUILD_TYPE=Release --toolchain cmake/cross.cmake

$(QUICK_BUILD)/build.ninja: | setup-build
	$(CONFIGURE) -B $(QUICK_BUILD) -DCMAKE_BUILD_TYPE=None

$(SANITIZED_BUILD)/build.ninja: | setup-build setup-sanitize
	$(CONFIGURE) -B $(SANITIZED_BUILD) -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_COMPILER=clang++-19 -DREFIT_SANITIZE=ON
