// From glibc 2.38 its headers give these functions new names, which the oldest glibc lacks. The new ones differ only in
// reading binary numbers.
#define AS_BEFORE(Number, name)                                                                            \
    Number old_##name(const char* text, char** end, int base) __asm__(#name);                              \
    __attribute__((visibility("hidden"))) Number __isoc23_##name(const char* text, char** end, int base) { \
        return old_##name(text, end, base);                                                                \
    }

AS_BEFORE(long, strtol)
AS_BEFORE(long long, strtoll)
AS_BEFORE(unsigned long, strtoul)
AS_BEFORE(unsigned long long, strtoull)
