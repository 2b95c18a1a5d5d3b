// Calls back from inside the loader, which asks for the address of `chosen` at its first call.
static void (*in_resolver)(void);

static void nothing(void) {}

static void (*choose(void))(void) {
    in_resolver();
    return nothing;
}

void chosen(void) __attribute__((ifunc("choose")));

int call_while_binding(void (*function)(void)) {
    in_resolver = function;
    chosen();
    return 0;
}
