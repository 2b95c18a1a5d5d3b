// parscope's variables as the process began with them. They are copied before the program starts, and those that the
// job had left out are then hidden from it: see `channel::hidden_variable`. Nothing here calls a library.
#pragma once

#include <cstddef>

namespace parscope::exec {

inline constexpr const char* preload_variable = "LD_PRELOAD";
inline constexpr const char* nvtx_variable = "NVTX_INJECTION64_PATH";

// Each is NAME=value. Of a list, the value is only parscope's own item.
struct Variables {
    static constexpr size_t capacity = 48;

    char* entries[capacity];
    size_t count;
    size_t size;  // of their texts

    char* const* begin() const { return entries; }
    char* const* end() const { return entries + count; }
};

// None if the process is in no run.
const Variables& own_variables();

// A value among those, among those of them that are hidden, or in the program's environment. Null if there is none.
char* own_value(const char* name);
char* hidden_value(const char* name);
char* visible_value(const char* name);

// The value in `entry`, if its name is `name`, which ends with a zero or `=`. Otherwise null.
char* value_if_named(const char* entry, const char* name);

struct Item {
    const char* begin = nullptr;
    const char* end = nullptr;
};

// Whether it is a list that the loader reads, and to which parscope only adds.
bool is_list(const char* entry);

// parscope's item in such a list, if it has one.
Item own_item(const char* entry);

}  // namespace parscope::exec
