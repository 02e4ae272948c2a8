
# Appended to the unix port's Makefile. The hot files are compiled as MicroPython's own VM is.
EVALSNOOP_SOURCES := $(wildcard $(TOP)/evalsnoop/micropython/*.c $(TOP)/evalsnoop/runtime/*/*.c)
EVALSNOOP_OBJECTS := $(EVALSNOOP_SOURCES:$(TOP)/%.c=$(BUILD)/%.o)
EVALSNOOP_FOLDERS := $(sort $(dir $(EVALSNOOP_OBJECTS)))
$(BUILD)/$(PROG): $(EVALSNOOP_OBJECTS)
$(EVALSNOOP_OBJECTS): CFLAGS += -std=gnu11
$(filter %/calls.o %/open_calls.o %/frames.o %/heap.o %/steps.o,$(EVALSNOOP_OBJECTS)): CFLAGS += -O2
$(EVALSNOOP_OBJECTS): | $(HEADER_BUILD)/qstrdefs.generated.h $(HEADER_BUILD)/mpversion.h \
	$(OBJ_EXTRA_ORDER_DEPS) $(EVALSNOOP_FOLDERS)
$(EVALSNOOP_FOLDERS):
	$(MKDIR) -p $@
-include $(EVALSNOOP_OBJECTS:.o=.P)
