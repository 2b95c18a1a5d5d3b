// What the probes share that take regions which a program has marked for another tool. An end that fits no beginning
// is passed over without a warning: the marks are mostly a library's, and its user could not mend them.
#pragma once

#include <utility>

#include "record/probes/regions/tree.hpp"
#include "record/runtime/left_off.hpp"
#include "record/runtime/symbol_patching.hpp"

namespace parscope::regions {

inline bool is_on(schema::Probe probe) {
    return !runtime::is_left_off(probe) && !runtime::is_left_off(schema::Probe::regions);
}

// An end is for the innermost region of its family that has the same tag.
void begin_foreign(Family family, uintptr_t tag, Text name);
void end_foreign(Family family, uintptr_t tag);
void end_all_foreign(Family family);

void start_foreign_range(Family family, uint64_t id, Text name);
void end_foreign_range(Family family, uint64_t id);

void mark_foreign(Text text);

// A copy that is never freed, and the same for equal texts. Null if there is no room.
const char* lasting_copy(Text text);

// In a forked child.
void unlock_copies();

// Whether a loaded library defines the function. The program itself does not count.
bool is_in_a_library(const char* function);

// Where a library's own code finds one of its variables. A program that uses it too has a copy, which then holds.
void* variable_of(const runtime::LinkedObject& library, std::string_view name);

template <class Value>
Value* pointer_in(runtime::Word word) {
    return reinterpret_cast<Value*>(word);
}

// A function of a shared library, and what is called in its place. A library is known by the first of a list.
struct Wrapped {
    std::string_view name;
    void (*handle)(runtime::Trampoline&, runtime::Arguments&);
};

const Wrapped* find_wrapped(std::span<const Wrapped> functions, std::string_view name);

template <schema::Probe>
constinit inline uint32_t latest_load = 0;
template <schema::Probe>
constinit inline void* latest_aid = nullptr;

inline void* no_aid(const runtime::LinkedObject& /*library*/) { return nullptr; }

// `aid_for` is asked once for each library, and gives what the handlers find in their trampolines.
template <const auto& functions, schema::Probe probe, void* (*aid_for)(const runtime::LinkedObject&) = no_aid>
constexpr runtime::SymbolPatcher patcher_for() {
    return {.is_library =
                [](const runtime::LinkedObject& object) { return object.find(functions[0].name) && is_on(probe); },
            .is_wanted = [](std::string_view name) { return find_wrapped(functions, name) != nullptr; },
            .wrapper_for =
                [](const runtime::Import& import, void* target) {
                    if (std::exchange(latest_load<probe>, import.load) != import.load)
                        latest_aid<probe> = aid_for(import.definer);
                    return runtime::address_for({.handle = find_wrapped(functions, import.name)->handle,
                                                 .target = target,
                                                 .aid = latest_aid<probe>});
                }};
}

}  // namespace parscope::regions
