# The accuracy benchmark (docs/accuracy.md). It links none of the product's code.
ACCURACY_OBJECTS := $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard tests/accuracy/*.c))

$(BUILD)/tests/accuracy: $(ACCURACY_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(shell pkg-config --libs jansson) -lm

# ACCURACY holds its options.
accuracy: $(BUILD)/tests/accuracy $(BUILD)/rocescope
	$(BUILD)/tests/accuracy --program $(BUILD)/rocescope $(ACCURACY)

# The seeded scenarios of docs/diagnose.md: the first seed and the last.
SEEDS ?= 3000 3199
diagnose-accuracy: $(BUILD)/rocescope
	ROCESCOPE=$< tests/accuracy/diagnose.sh $$(seq $(SEEDS))

.PHONY: accuracy diagnose-accuracy
-include $(ACCURACY_OBJECTS:.o=.d)

# The same for all-pairs (docs/acceptance.md): the first seed, racks, most hosts and most noise in %.
RACKS ?= 1000000 1000 1024 1.5

$(BUILD)/tests/rack_accuracy: $(BUILD)/obj/tests/bench/rack_accuracy.o \
		$(BUILD)/obj/tests/unit/racks.o $(BUILD)/obj/tests/unit/check.o $(BUILD)/librocescope.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS) -lcmocka

rack-accuracy: $(BUILD)/tests/rack_accuracy
	$< $(RACKS)

.PHONY: rack-accuracy
