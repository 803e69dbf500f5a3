# The rig under the real providers. No sanitizer and no CFLAGS: it is preloaded.
RIG_FILES := $(filter-out %/misuse.c,$(wildcard tests/testbed/providers/*.[ch])) \
	tests/testbed/gpu/reg_dmabuf.c

$(BUILD)/tests/rig.so: $(RIG_FILES)
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) -O2 -g -Wall -shared -fPIC -o $@ $(filter %.c,$^)

$(BUILD)/tests/misuse: tests/testbed/providers/misuse.c
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) -O2 -g -Wall -o $@ $< -libverbs
