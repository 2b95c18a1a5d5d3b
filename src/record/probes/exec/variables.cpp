#include "record/probes/exec/variables.hpp"

#include <elf.h>
#include <unistd.h>

#include <cstdint>

#include "record/channel/settings.hpp"
#include "record/runtime/first_arguments.hpp"

namespace parscope::exec {
namespace {

constinit Variables variables{};
constinit char texts[16384] = {};
constinit char hidden_names[1024] = {};

const char* after(const char* text, const char* start) {
    for (; *start != '\0'; text++, start++)
        if (*text != *start) return nullptr;
    return text;
}

char* end_of(const char* text, char also = '\0') {
    while (*text != '\0' && *text != also) text++;
    return const_cast<char*>(text);
}

char* copy(const char* begin, const char* end, char* to) {
    while (begin != end) *to++ = *begin++;
    return to;
}

const char* find(const char* text, const char* part) {
    for (; *text != '\0'; text++)
        if (after(text, part) != nullptr) return text;
    return nullptr;
}

bool is_marker(const char* entry) { return value_if_named(entry, channel::hidden_variable) != nullptr; }

bool is_own(const char* entry) {
    if (after(entry, "PARSCOPE_") != nullptr) return !is_marker(entry);
    return (value_if_named(entry, channel::injection_variable) != nullptr ||
            value_if_named(entry, nvtx_variable) != nullptr) &&
           find(entry, "/libparscope") != nullptr;
}

// False if there is no room.
bool remember(const char* entry) {
    const char* const equals = end_of(entry, '=');
    const Item value = is_list(entry) ? own_item(entry) : is_own(entry) ? Item{equals + 1, end_of(entry)} : Item{};
    if (value.begin == nullptr || *equals == '\0' || own_value(entry) != nullptr) return true;
    const size_t size = (equals - entry) + (value.end - value.begin) + 2;
    if (variables.count == Variables::capacity || size > sizeof texts - variables.size) return false;
    char* const text = variables.entries[variables.count++] = texts + variables.size;
    copy(value.begin, value.end, copy(entry, equals + 1, text));
    variables.size += size;
    return true;
}

bool is_hidden(const char* entry) {
    for (const char* name = hidden_names;; name++) {
        const char* letter = entry;
        while (*letter == *name && *name != '\0' && *name != ':') letter++, name++;
        if (letter != entry && *letter == '=' && (*name == '\0' || *name == ':')) return true;
        name = end_of(name, ':');
        if (*name == '\0') return false;
    }
}

// The part of an entry that parscope has put there.
Item part_to_hide(const char* entry) {
    const Item whole{entry, end_of(entry) + 1};
    if (is_marker(entry)) return whole;
    if (!is_hidden(entry)) return {};
    if (!is_list(entry)) return whole;
    const Item item = own_item(entry);
    if (item.begin != end_of(entry, '=') + 1) return {};
    return *item.end == '\0' ? whole : Item{item.begin, item.end + 1};
}

void clear(char* begin, const char* end) {
    while (begin != end) *begin++ = '\0';
}

// The texts are closed up too, since /proc/PID/environ shows those. Returns the new end of the entries.
char** hide(char** entries) {
    char** kept = entries;
    char* gap = nullptr;  // up to `gap_end`
    char* gap_end = nullptr;
    for (; *entries != nullptr; entries++) {
        char* const entry = *entries;
        char* const end = end_of(entry) + 1;
        if (entry != gap_end) {
            clear(gap, gap_end);
            gap = entry;
        }
        gap_end = end;
        Item part = part_to_hide(entry);
        if (part.begin == entry) continue;
        if (part.begin == nullptr) part = {end, end};
        *kept++ = gap;
        gap = copy(part.end, end, copy(entry, part.begin, gap));
    }
    clear(gap, gap_end);
    return kept;
}

// These hand their environment to ranks, perhaps on other nodes, and it is for those to hide the variables.
bool passes_environment_on(const char* program) {
    if (const char* rest = after(program, channel::own_shell)) return *rest == '\0';
    const char* name = program;
    for (const char* letter = program; *letter != '\0'; letter++)
        if (*letter == '/') name = letter + 1;
    const char* const launchers[] = {"srun", "mpirun", "mpiexec", "aprun", "jsrun", "parscope"};
    for (const char* launcher : launchers)
        if (const char* rest = after(name, launcher); rest != nullptr && (*rest == '\0' || *rest == '.')) return true;
    return false;
}

void take_variables() {
    char** const arguments = runtime::first_arguments();
    if (arguments == nullptr) return;
    char** entries = arguments;
    while (*entries++ != nullptr) continue;
    const char* marked = nullptr;
    bool has_all = true;
    char** end = entries;
    for (; *end != nullptr; end++) {
        has_all &= remember(*end);
        if (is_marker(*end)) marked = end_of(*end, '=') + 1;
    }
    if (!has_all || own_value(channel::run_variable) == nullptr) variables.count = 0;
    if (!has_all || marked == nullptr || end_of(marked) - marked >= static_cast<ptrdiff_t>(sizeof hidden_names) ||
        (*arguments != nullptr && passes_environment_on(*arguments)))
        return;
    copy(marked, end_of(marked) + 1, hidden_names);
    char** slot = hide(entries);
    // Some runtimes look for the auxiliary vector after the environment. They skip pairs that begin with AT_IGNORE.
    const uintptr_t filler = (end - slot) % 2 == 0 ? AT_IGNORE : AT_NULL;
    *slot = nullptr;
    while (slot != end) *++slot = reinterpret_cast<char*>(filler);
}

void do_nothing() {}

}  // namespace

const Variables& own_variables() { return variables; }

char* own_value(const char* name) {
    for (const char* entry : variables)
        if (char* value = value_if_named(entry, name)) return value;
    return nullptr;
}

char* hidden_value(const char* name) {
    for (const char* entry : variables)
        if (char* value = value_if_named(entry, name)) return is_hidden(entry) && !is_list(entry) ? value : nullptr;
    return nullptr;
}

char* visible_value(const char* name) {
    for (char** entry = environ; entry != nullptr && *entry != nullptr; entry++)
        if (char* value = value_if_named(*entry, name)) return value;
    return nullptr;
}

char* value_if_named(const char* entry, const char* name) {
    for (; *name != '\0' && *name != '='; entry++, name++)
        if (*entry != *name) return nullptr;
    return *entry == '=' ? const_cast<char*>(entry) + 1 : nullptr;
}

bool is_list(const char* entry) {
    return value_if_named(entry, preload_variable) != nullptr || value_if_named(entry, "LD_LIBRARY_PATH") != nullptr;
}

// The library is looked for in LD_LIBRARY_PATH if its path has a space, at which LD_PRELOAD is split too.
Item own_item(const char* entry) {
    const bool is_preload = value_if_named(entry, preload_variable) != nullptr;
    const char* const value = end_of(entry, '=') + 1;
    const char* const found = find(value, is_preload ? "libparscope.so" : "/parscope/$PLATFORM");
    if (found == nullptr) return {};
    const auto is_within = [&](char letter) {
        return letter != '\0' && letter != ':' && (letter != ' ' || !is_preload);
    };
    Item item{found, found};
    while (item.begin != value && is_within(item.begin[-1])) item.begin--;
    while (is_within(*item.end)) item.end++;
    return item;
}

// The loader asks which function this is as it relocates the library, which is before any constructor has run.
extern "C" auto resolve_parscope_start() -> void (*)() {
    take_variables();
    return do_nothing;
}
extern "C" [[gnu::ifunc("resolve_parscope_start")]] void parscope_start();

[[gnu::used]] static void (*const reference_to_start)() = parscope_start;

}  // namespace parscope::exec
