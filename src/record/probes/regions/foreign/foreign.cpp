#include "record/probes/regions/foreign/foreign.hpp"

#include "record/probes/regions/known.hpp"
#include "record/probes/regions/notes.hpp"
#include "record/probes/regions/ranges.hpp"
#include "record/probes/regions/stack.hpp"

namespace parscope::regions {
namespace {

constinit Known<const char*, 65'536> lasting_copies;

uint64_t range_id(Family family, uint64_t id) { return fold(static_cast<uint64_t>(family), id); }

}  // namespace

void begin_foreign(Family family, uintptr_t tag, Text name) {
    if (const Entered tree; tree)
        begin_region(*tree, hash_of(name), family, tag, [&] { return Naming{or_no_name(name)}; });
}

void end_foreign(Family family, uintptr_t tag) {
    const Entered tree;
    if (!tree || ends_too_deep(*tree)) return;
    if (Frame* frame = innermost(*tree, [&](const Frame& open) { return open.family == family && open.tag == tag; }))
        end_frame(*tree, *frame);
}

void end_all_foreign(Family family) {
    if (const Entered tree; tree)
        while (Frame* frame = innermost(*tree, [&](const Frame& open) { return open.family == family; }))
            end_frame(*tree, *frame);
}

void start_foreign_range(Family family, uint64_t id, Text name) {
    if (const Entered tree; tree) start_range(range_id(family, id), {or_no_name(name)});
}

void end_foreign_range(Family family, uint64_t id) {
    if (const Entered tree; tree) end_range(*tree, range_id(family, id));
}

void mark_foreign(Text text) {
    if (const Entered tree; tree) mark(*tree, or_no_name(text));
}

const char* lasting_copy(Text text) {
    const char* found = nullptr;
    text = as_kept(or_no_name(text));
    lasting_copies.with(hash_of(text), [&](const char*& copy) {
        if (copy == nullptr) copy = copy_of(text).data();
        found = copy;
    });
    return found;
}

void unlock_copies() { lasting_copies.lock().unlock(); }

bool is_in_a_library(const char* function) {
    return runtime::find_loaded([&](const dl_phdr_info& loaded) {
        const runtime::LinkedObject object(loaded);
        return object.find(function) && !object.is_program();
    });
}

void* variable_of(const runtime::LinkedObject& library, std::string_view name) {
    void* address = library.find(name).address;
    if (address == nullptr) return nullptr;
    library.for_each_import(false, [&](const char* imported, void** word, bool is_for_calls_only) {
        if (!is_for_calls_only && name == imported) address = *word;
    });
    return address;
}

[[gnu::noinline]] const Wrapped* find_wrapped(std::span<const Wrapped> functions, std::string_view name) {
    const auto found = std::ranges::find(functions, name, &Wrapped::name);
    return found == functions.end() ? nullptr : &*found;
}

}  // namespace parscope::regions
