# The front door: each target is a line or two that calls CMake or a script in tools/.
BUILD ?= build

.PHONY: all help setup clean

all: $(BUILD)/build.ninja ## Build the three programs into build/bin
	cmake --build $(BUILD) --target refit-operator refit-agent kubectl-refit

help: ## List the targets
	@awk -F':.*## ' '/^[a-z-]+:.*## / {printf "  make %-14s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

clean: ## Remove the build folder
	rm -rf $(BUILD)

$(BUILD)/build.ninja:
	cmake -S . -B $(BUILD) -G Ninja -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_COMPILER_LAUNCHER=ccache
