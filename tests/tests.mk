# The test, lint and benchmark targets. Included by the Makefile.
UNIT_SOURCES := $(wildcard tests/unit/test_*.c)
UNIT_HELPERS := $(filter-out $(UNIT_SOURCES),$(wildcard tests/unit/*.c))
UNIT_PROGRAMS := $(UNIT_SOURCES:tests/unit/%.c=$(BUILD)/tests/%)
UNIT_OBJECTS := $(UNIT_HELPERS:%.c=$(BUILD)/obj/%.o)
C_FILES := $(wildcard analysis/*.[ch] include/*/*.h src/*/*.[ch] tests/*/*.[ch] \
	tests/testbed/nullnic/*.[ch] tests/testbed/providers/*.[ch] tests/testbed/gpu/*.[ch])
# clang-tidy cannot parse these without the kernel's own build flags.
MODULE_FILES := $(wildcard tests/testbed/modules/*.c)
SHELL_FILES := .ci/run $(wildcard scripts/* tests/*.sh tests/*/*.sh tests/*/*/*.sh) tests/run tests/with-slurm \
	tests/testbed/two-hosts $(wildcard packaging/*sh packaging/debian/p*)

# Tests may reach a folder's private headers, and need no exact types.
$(BUILD)/obj/tests/%.o tidy/tests/%: WARNINGS := -Wall -Wextra -Wno-unused-parameter
$(BUILD)/obj/tests/%.o: LANGUAGE += -I.

$(UNIT_PROGRAMS): $(BUILD)/tests/%: $(BUILD)/obj/tests/unit/%.o $(UNIT_OBJECTS) $(BUILD)/librocescope.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS) -lcmocka

include tests/testbed/nullnic.mk
include tests/testbed/providers/providers.mk

# One mock, under the name of each vendor's library.
MOCK_GPUS := $(BUILD)/tests/cuda/libcuda.so.1 $(BUILD)/tests/rocm/libamdhip64.so.6
$(MOCK_GPUS): tests/testbed/gpu/mock.c
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) -O2 -Wall -shared -fPIC -o $@ $<

$(BUILD)/tests/plant: tests/testbed/plant.c
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) -O2 -Wall -o $@ $<

# The first time, this also fetches the guests' kernel.
testbed-modules:
	tests/testbed/two-hosts --modules build/tests/modules $(MODULE_FILES)

# -g1 keeps the line numbers of a sanitizer's report, and compiles a sixth faster than -g.
ASAN := -O1 -g1 -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all
TSAN := -O1 -g1 -fsanitize=thread

plain-programs: build/rocescope build/tests/nullnic.so build/tests/plant build/tests/rig.so build/tests/misuse \
	$(MOCK_GPUS)

test-programs: plain-programs
	$(MAKE) BUILD=build/asan CFLAGS='$(ASAN)' build/asan/rocescope \
		$(UNIT_SOURCES:tests/unit/%.c=build/asan/tests/%)
	$(MAKE) BUILD=build/tsan CFLAGS='$(TSAN)' build/tsan/rocescope build/tsan/tests/test_threads \
		build/tsan/tests/test_capture_live

# SUITES picks among unit, threads, cli and testbed.
test: test-programs
	tests/run $(SUITES)

bench: plain-programs
	tests/run bench

FUZZ ?= $(patsubst tests/fuzz/%.c,%,$(wildcard tests/fuzz/*.c))
FUZZ_SECONDS ?= 600

$(BUILD)/fuzzers/%: $(BUILD)/obj/tests/fuzz/%.o $(BUILD)/librocescope.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -fsanitize=fuzzer $(LDFLAGS) -o $@ $^ $(LDLIBS)

fuzz:
	$(MAKE) BUILD=build/fuzz CC=clang CFLAGS='$(ASAN) -fsanitize=fuzzer-no-link' \
		$(FUZZ:%=build/fuzz/fuzzers/%)
	tests/fuzz/run.sh $(FUZZ_SECONDS) $(FUZZ)

TIDY := $(patsubst %,tidy/%,$(filter %.c,$(C_FILES)))
# The analyzer's steps for each function. It visits new statements first, and spends most of its
# own default, 225000, on more combinations of the same branches.
TIDY_STEPS ?= 10000

$(TIDY): tidy/%:
	@clang-tidy --quiet $* -- $(LANGUAGE) $(WARNINGS) -I. -fno-caret-diagnostics \
		-Xclang -analyzer-config -Xclang max-nodes=$(TIDY_STEPS)

lint-text:
	clang-format --dry-run --Werror $(C_FILES) $(MODULE_FILES)
	shellcheck --external-sources $(SHELL_FILES)

lint-layers: $(OBJECTS)
	scripts/check-layers $(BUILD)/obj

lint: lint-text lint-layers $(TIDY)

format:
	clang-format -i $(C_FILES) $(MODULE_FILES)

.PHONY: test plain-programs test-programs testbed-modules bench fuzz lint lint-text \
	lint-layers format $(TIDY)
include tests/accuracy/accuracy.mk
-include $(wildcard $(BUILD)/obj/tests/unit/*.d)
