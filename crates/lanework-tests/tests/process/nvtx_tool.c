/* The least NVTX tool: it prints each range in brackets. */
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

struct callbacks {
    size_t size;
    int (*function_table)(int module, void ****table, unsigned *size);
};

enum { CALLBACKS = 1, CORE = 1, RANGE_PUSH_A = 9, RANGE_POP = 11 };

static int push(const char *name) { return fprintf(stderr, "[%s", name); }
static int pop(void) { return fprintf(stderr, "]"); }

int InitializeInjectionNvtx2(const void *(*export_table)(uint32_t)) {
    const struct callbacks *callbacks = export_table(CALLBACKS);
    void ***table;
    unsigned size;
    if (!callbacks->function_table(CORE, &table, &size) || size <= RANGE_POP) return 0;
    *table[RANGE_PUSH_A] = (void *)push;
    *table[RANGE_POP] = (void *)pop;
    return 1;
}
