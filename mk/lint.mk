# Formatting and static checks, on every file that git knows or would add.
sources = $(wildcard $(shell git ls-files -co --exclude-standard -- $(1)))
C_FILES = $(call sources,'*.c' '*.h')
SHELL_FILES = $(call sources,'*.sh' '*.bash' '*.bats' .ci/run tests/run)
PYTHON_FILES = $(call sources,'*.py')
# With its default budget of paths for each function, the analyser takes three times as long.
TIDY = xargs -r -P $(shell nproc) -I {} clang-tidy --quiet --extra-arg=-fno-caret-diagnostics {} -- \
	-Xclang -analyzer-config -Xclang max-nodes=50000

.PHONY: format lint
LINT_STEPS += lint-format lint-includes lint-loader lint-bpf lint-shell lint-python
.PHONY: $(LINT_STEPS)

format: ## format the C sources
	$(Q)clang-format -i $(C_FILES)

lint: ## run clang-format, clang-tidy, shellcheck, flake8, mypy and the check of includes
	$(Q)scripts/setup.sh build test lint
	$(Q)$(MAKE) --no-print-directory $(JOBS) $(LINT_STEPS)

lint-format:
	$(call say,LINT,clang-format)
	$(Q)clang-format --dry-run -Werror $(C_FILES)

lint-includes:
	$(call say,LINT,includes)
	$(Q)scripts/check_includes.py

# With the compiler's warnings on, this also shows that clang has none.
lint-loader: all
	$(call say,LINT,clang-tidy: the loader and the tests)
	$(Q)printf '%s\n' $(call for_this_processor,$(filter src/%.c tests/%.c,$(C_FILES))) | \
		$(TIDY) $(LOADER_FLAGS) $(WARNINGS) -Iprobes

lint-bpf:
	$(call say,LINT,clang-tidy: the BPF programs)
	$(Q)printf '%s\n' $(BPF_SOURCES) | $(TIDY) $(BPF_FLAGS) -Wall

lint-shell:
	$(call say,LINT,shellcheck)
	$(Q)shellcheck -x $(SHELL_FILES)

lint-python:
	$(call say,LINT,flake8 and mypy)
	$(Q)/usr/bin/python3 -m flake8 $(PYTHON_FILES)
	$(Q)/usr/bin/python3 -m mypy --strict --cache-dir $(BUILD)/mypy $(filter-out tests/%,$(PYTHON_FILES))

compile_commands.json: $(SKELETONS) $(LOADER_SOURCES) $(BPF_SOURCES) ## describe the build to editors
	$(Q)scripts/compile_commands.py $(LOADER_SOURCES) $(UNIT_SOURCES) -- $(CC) $(LOADER_FLAGS) \
		--- $(BPF_SOURCES) -- $(CLANG) $(BPF_FLAGS) >$@
