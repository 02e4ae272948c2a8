
# Appended to the unix port's Makefile. The hot files are compiled as MicroPython's own VM is.
EVALSNOOP_OBJECTS := $(patsubst $(TOP)/%.c,$(BUILD)/%.o,$(wildcard $(TOP)/evalsnoop/*/*.c))
$(BUILD)/$(PROG): $(EVALSNOOP_OBJECTS)
$(EVALSNOOP_OBJECTS): CFLAGS += -std=gnu11
$(filter %/calls.o %/frames.o %/heap.o %/steps.o,$(EVALSNOOP_OBJECTS)): CFLAGS += -O2
$(EVALSNOOP_OBJECTS): | $(HEADER_BUILD)/qstrdefs.generated.h $(HEADER_BUILD)/mpversion.h \
	$(OBJ_EXTRA_ORDER_DEPS) $(BUILD)/evalsnoop/runtime $(BUILD)/evalsnoop/micropython
$(BUILD)/evalsnoop/runtime $(BUILD)/evalsnoop/micropython:
	$(MKDIR) -p $@
-include $(EVALSNOOP_OBJECTS:.o=.P)
