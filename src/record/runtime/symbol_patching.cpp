#include "record/runtime/symbol_patching.hpp"

#include <sys/auxv.h>
#include <unistd.h>

#include <algorithm>

#include "record/channel/loadable.hpp"
#include "record/runtime/generated_code.hpp"
#include "record/runtime/guards.hpp"
#include "record/runtime/memory.hpp"
#include "record/runtime/next.hpp"
#include "record/runtime/probe.hpp"
#include "record/runtime/wrappers.hpp"

// The linker defines these two.
extern "C" [[gnu::weak, gnu::visibility("hidden")]] const parscope::runtime::SymbolPatcher __start_parscope_patchers[];
extern "C" [[gnu::weak, gnu::visibility("hidden")]] const parscope::runtime::SymbolPatcher __stop_parscope_patchers[];

namespace parscope::runtime {
namespace {

constexpr size_t max_patchers = 16;

// The least range of addresses that holds some objects.
struct Hull {
    uintptr_t low = UINTPTR_MAX;
    uintptr_t high = 0;

    bool is_empty() const { return high == 0; }
    bool holds(const void* address) const { return reinterpret_cast<uintptr_t>(address) - low < high - low; }
    void add(std::span<const char> range) {
        low = std::min(low, reinterpret_cast<uintptr_t>(range.data()));
        high = std::max(high, reinterpret_cast<uintptr_t>(range.data() + range.size()));
    }
};

// The lock of the loader's list guards this.
struct Seen {
    size_t first_objects = 0;  // those that the program began with: each sees the first definition among them
    size_t objects = 0;
    uint64_t loads = 0;
    uint64_t unloads = 0;
    uint32_t libraries = 0;
    pid_t process = 0;
    Hull libraries_of[max_patchers];
    uint32_t missed[max_patchers] = {};
};
constinit Seen seen;

std::span<const SymbolPatcher> patchers() { return {__start_parscope_patchers, __stop_parscope_patchers}; }

size_t place_of(const SymbolPatcher& patcher) { return &patcher - patchers().data(); }

template <class Work>
void with_list_locked(Work work) {
    const ReentrancyGuard guard;
    find_loaded([&](const dl_phdr_info& first) {
        work(first);
        return true;
    });
}

void call_unbound(Trampoline& trampoline, Arguments& arguments);

// The objects that are loaded, while the list is locked.
class Loaded {
public:
    Loaded() {
        find_loaded([&](const dl_phdr_info&) { return ++room_ == 0; });
        auto* first = static_cast<LinkedObject*>(allocate(room_ * sizeof(LinkedObject)));
        if (first == nullptr) return;
        size_t count = 0;
        find_loaded([&](const dl_phdr_info& loaded) {
            new (first + count) LinkedObject(loaded);
            return ++count == room_;
        });
        objects = {first, count};
    }
    Loaded(const Loaded&) = delete;
    Loaded& operator=(const Loaded&) = delete;
    ~Loaded() {
        if (!objects.empty()) release(objects.data(), room_ * sizeof(LinkedObject));
    }

    LinkedObject* holder_of(const void* address) const {
        const auto found = std::ranges::find_if(objects, [&](const LinkedObject& each) { return each.holds(address); });
        return found == objects.end() ? nullptr : &*found;
    }

    // What has been done already is left as it is.
    void redirect(LinkedObject& user) const {
        for (const SymbolPatcher& patcher : patchers()) {
            const Hull& libraries = seen.libraries_of[place_of(patcher)];
            if (libraries.is_empty()) continue;
            // Such a library's own pointers are many, and lead to its kernels.
            const bool is_library = patcher.trampoline_for != nullptr && patcher.is_library(user);
            user.for_each_import(!is_library, [&](const char* name, void** word, bool is_for_calls_only) {
                if ((is_library || libraries.holds(*word)) && patcher.is_wanted(name))
                    redirect({patcher, user, is_library, name, word}, is_for_calls_only);
            });
        }
        user.protect_again();
    }

    std::span<LinkedObject> objects;
    size_t first_just_opened = SIZE_MAX;  // from here on, their order is that in which they see each other

private:
    struct Wanted {
        const SymbolPatcher& patcher;
        LinkedObject& user;
        bool is_library;
        SymbolName name;
        void** word;

        void* wrapper_of(const LinkedObject& definer, const Definition& function) const {
            if (!is_library || function.bound == function.address) return function.bound;
            std::optional<Trampoline> trampoline = patcher.trampoline_for({name.text, definer, true});
            if (!trampoline) return function.address;
            trampoline->target = function.address;
            return address_for(*trampoline);
        }
    };

    void redirect(const Wanted& wanted, bool is_for_calls_only) const {
        void* const present = *wanted.word;
        void* const target = unwrapped(present);
        const LinkedObject* holder = holder_of(target);
        if (holder == nullptr) return;
        void* wrapper = present;
        if (const Definition bound = holder->find(wanted.name, target)) {
            wrapper = wanted.wrapper_of(*holder, bound);
        } else if (wanted.is_library && is_for_calls_only && holder == &wanted.user && present == target) {
            // Left to itself, the loader would bind it to the wrapper for programs.
            const LinkedObject* definer = certain_definer(wanted);
            wrapper = definer != nullptr ? wanted.wrapper_of(*definer, definer->find(wanted.name))
                                         : address_for({.handle = call_unbound, .target = present, .aid = wanted.word});
        }
        if (wrapper != present && (wrapper == nullptr || !wanted.user.replace(wanted.word, present, wrapper)))
            seen.missed[place_of(wanted.patcher)]++;
    }

    // For a name that the loader would bind at its first call. What a later object sees depends on how it was opened.
    const LinkedObject* certain_definer(const Wanted& wanted) const {
        const auto defines = [&](const LinkedObject& object) { return bool{object.find(wanted.name)}; };
        const auto first = std::ranges::find_if(objects, defines);
        if (first == objects.end() || first->function(wanted.name) == nullptr) return nullptr;
        const auto is_among_first = [&](const LinkedObject& object) {
            return static_cast<size_t>(&object - objects.data()) < seen.first_objects;
        };
        if (is_among_first(wanted.user) && is_among_first(*first)) return &*first;
        const bool is_in_sight = is_among_first(*first) || &*first == &wanted.user || wanted.user.needs(*first);
        const bool is_just_opened = static_cast<size_t>(first - objects.begin()) >= first_just_opened;
        return is_in_sight && (is_just_opened || std::none_of(first + 1, objects.end(), defines)) ? &*first : nullptr;
    }

    size_t room_ = 0;
};

// The loader overwrites the word as it binds the name.
void call_unbound(Trampoline& trampoline, Arguments& arguments) {
    constexpr size_t max_stack_words = 32;
    pass_on(trampoline, arguments, max_stack_words);
    if (*static_cast<void**>(trampoline.aid) == address_for(trampoline)) return;  // as under LD_BIND_NOT
    with_list_locked([&](const dl_phdr_info&) {
        const Loaded loaded;
        if (LinkedObject* user = loaded.holder_of(trampoline.aid)) loaded.redirect(*user);
    });
}

void wrap_functions(const SymbolPatcher& patcher, LinkedObject& library) {
    const uint32_t load = ++seen.libraries;
    library.for_each_symbol([&](const char* name, Elf64_Sym& symbol) {
        const int type = ELF64_ST_TYPE(symbol.st_info);
        if ((type != STT_FUNC && type != STT_GNU_IFUNC) || symbol.st_shndx == SHN_UNDEF) return;
        const Import import{name, library, false, load};
        void* target = patcher.is_wanted(import.name) ? library.definition_of(symbol).bound : nullptr;
        if (type == STT_GNU_IFUNC && target != nullptr)
            target = reinterpret_cast<void* (*)(uint64_t)>(target)(getauxval(AT_HWCAP));
        if (!library.holds(target)) return;  // it is not wanted, or has its wrapper
        void* wrapper = nullptr;
        if (patcher.wrapper_for != nullptr) {
            wrapper = patcher.wrapper_for(import, target);
            if (wrapper == target) return;
        } else {
            std::optional<Trampoline> trampoline = patcher.trampoline_for(import);
            if (!trampoline) return;
            trampoline->target = target;
            wrapper = address_for(*trampoline);
        }
        if (wrapper == nullptr || !note_wrapper(wrapper, target) || !library.redefine(symbol, wrapper))
            seen.missed[place_of(patcher)]++;
    });
    library.protect_again();
    seen.libraries_of[place_of(patcher)].add(library.range());
}

// These have nothing that a probe wants, and looking would take a short process's time.
bool is_in_every_process(const dl_phdr_info& loaded) {
    constexpr std::string_view files[] = {"libc.so.6", "libdl.so.2", "libpthread.so.0", "linux-vdso.so.1",
                                          "libparscope.so"};
    return std::ranges::find(files, channel::file_name_in(loaded.dlpi_name)) != std::end(files) ||
           channel::is_loader(loaded.dlpi_name);
}

bool is_in_first_objects(const void* address) {
    size_t place = 0;
    bool is_found = false;
    find_loaded([&](const dl_phdr_info& loaded) {
        is_found = LinkedObject(loaded).holds(address);
        return is_found || ++place == seen.first_objects;
    });
    return is_found;
}

// `initialised` is an address in the object whose turn it is. If that came by `dlopen`, this thread holds the loader's
// main lock, and all objects are relocated. If not, another thread may be in the middle of loading some.
void look_at_new_objects(const void* initialised) {
    with_list_locked([&](const dl_phdr_info& list) {
        if (list.dlpi_adds == seen.loads || (seen.loads != 0 && is_in_first_objects(initialised))) return;
        const bool has_only_grown = list.dlpi_subs == seen.unloads;
        size_t count = 0;
        find_loaded([&](const dl_phdr_info&) { return ++count == 0; });
        // New objects come last. Some of those that were added may be gone again.
        const size_t first_new = count - std::min<size_t>(list.dlpi_adds - seen.loads, count - seen.first_objects);
        size_t place = 0;
        find_loaded([&](const dl_phdr_info& loaded) {
            if (place++ < first_new || is_in_every_process(loaded)) return false;
            LinkedObject object(loaded);
            for (const Probe& probe : probes())
                if (probe.note_object != nullptr) probe.note_object(object);
            look_for_compiler(loaded, object);
            for (const SymbolPatcher& patcher : patchers())
                if (patcher.is_library(object)) wrap_functions(patcher, object);
            return false;
        });
        if (seen.loads == 0) seen.first_objects = initialised != nullptr ? count : 1;
        const bool is_exact = has_only_grown && first_new != 0 && first_new == seen.objects;
        seen.objects = count;
        seen.loads = list.dlpi_adds;
        seen.unloads = list.dlpi_subs;
        if (std::ranges::all_of(seen.libraries_of, &Hull::is_empty)) return;
        Loaded loaded;
        if (is_exact) loaded.first_just_opened = first_new;
        for (place = first_new; place < loaded.objects.size(); place++) loaded.redirect(loaded.objects[place]);
    });
}

// A program that was built with -pg has the function at the end of this file itself, and libraries call that one.
namespace gprof {

void start_profiling(Trampoline& trampoline, Arguments& arguments) {
    look_at_new_objects(reinterpret_cast<void*>(arguments.return_address()));
    pass_on(trampoline, arguments, 0);
}

PARSCOPE_SYMBOL_PATCHER(
        .is_library = [](const LinkedObject& object) { return object.find("__gmon_start__") && object.is_program(); },
        .is_wanted = [](std::string_view name) { return name == "__gmon_start__"; },
        .trampoline_for = [](const Import&) { return std::optional(Trampoline{.handle = start_profiling}); });

}  // namespace gprof

[[gnu::constructor]] void look_at_first_objects() {
    seen.process = getpid();
    if (seen.loads == 0) look_at_new_objects(nullptr);
}

// A library that is linked without the usual start-up code gives no cue, and has wrappers only once another has.
[[gnu::destructor]] void count_overlooked() {
    if (getpid() != seen.process) return;  // a forked child may find the list locked for ever
    with_list_locked([](const dl_phdr_info& list) {
        size_t place = 0;
        if (list.dlpi_adds == seen.loads || list.dlpi_subs != seen.unloads) return;
        find_loaded([&](const dl_phdr_info& loaded) {
            if (place++ < seen.objects) return false;
            for (const SymbolPatcher& each : patchers())
                seen.missed[place_of(each)] += each.is_library(LinkedObject(loaded)) ? 1 : 0;
            return false;
        });
    });
}

}  // namespace

uint32_t imports_missed(const SymbolPatcher& patcher) { return seen.missed[place_of(patcher)]; }

}  // namespace parscope::runtime

// The start-up code of each program and library calls this, if it exists, before its constructors.
PARSCOPE_EXPORT void __gmon_start__() { parscope::runtime::look_at_new_objects(__builtin_return_address(0)); }
