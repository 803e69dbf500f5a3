# The stand-in NIC. No sanitizer and no CFLAGS: it is preloaded into other programs too.
$(BUILD)/tests/nullnic.so: $(wildcard tests/testbed/nullnic/*.[ch]) tests/testbed/gpu/reg_dmabuf.c
	@mkdir -p $(@D)
	$(CC) -O2 -flto -Wall -D_GNU_SOURCE -pthread -shared -fPIC -o $@ $(filter %.c,$^)

$(BUILD)/tests/test_standin: $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard tests/testbed/nullnic/*.c))
-include $(wildcard $(BUILD)/obj/tests/testbed/nullnic/*.d)
