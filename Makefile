# Plain `make` builds build/rocescope. docs/install.md and docs/development.md describe the rest.
BUILD ?= build
CFLAGS ?= -O2 -g
PACKAGES := libibverbs librdmacm libnl-3.0 libnl-genl-3.0 libpcap jansson nettle zlib

WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes
# -isystem, because the libraries' headers do not meet our warning flags.
LIBRARY_FLAGS := $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(PACKAGES)))
LANGUAGE := -std=c11 -D_GNU_SOURCE -pthread -Iinclude $(LIBRARY_FLAGS)
LDLIBS += $(shell pkg-config --libs $(PACKAGES)) -lcsv -ldl -lm -pthread

SOURCES := $(wildcard analysis/*.c src/*/*.c)
OBJECTS := $(SOURCES:%.c=$(BUILD)/obj/%.o)
MAIN := $(BUILD)/obj/src/cli/main.o

$(BUILD)/rocescope: $(MAIN) $(BUILD)/librocescope.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

$(BUILD)/librocescope.a: $(filter-out $(MAIN),$(OBJECTS))
	rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

# The assembler reads these into the program, so -MMD does not see them.
$(patsubst %.c,$(BUILD)/obj/%.o,$(shell grep -l '"plots/' $(SOURCES))): $(wildcard plots/*.gp)
$(BUILD)/obj/src/sim/scenario.o: $(wildcard examples/*.json)

clean:
	rm -rf $(BUILD)

.PHONY: clean
include packaging/packaging.mk
include tests/tests.mk
-include $(OBJECTS:.o=.d)
