// PETSc's events and stages, counted as -log_view counts them.
//
// PETSc's macros call through pointers. Up to 3.19 there is one pair, which -log_view uses too: parscope's functions
// take its place and pass the calls on. From 3.20 there are four handlers, and parscope puts its functions in the last
// one without an object, so that PETSc takes it to be free. Either way they are withdrawn during each function that
// looks at the pointers or sets them, and so `PetscLogIsActive` says what it would have said.
#include <utility>

#include "record/probes/regions/foreign/foreign.hpp"
#include "record/probes/regions/notes.hpp"
#include "record/probes/regions/stack.hpp"
#include "record/runtime/unwind/readable.hpp"

namespace parscope::regions::petsc {
namespace {

using runtime::Arguments;
using runtime::Trampoline;
using runtime::Word;

constexpr size_t max_events = 4096;
constexpr size_t max_stages = 1024;
constexpr uintptr_t stage_tag = UINTPTR_MAX;  // an event's tag is its number

// Its first arguments are the event and 0, or from 3.20 the handler and the event. Four objects follow.
using Callback = int (*)(Word, Word, Word, Word, Word, Word);

// PetscLogHandlerHot
struct Handler {
    void* object;
    Callback begin;
    Callback end;
    void* others[3];
};

// The beginnings of PetscEventRegLog and PetscStageLog, up to 3.19. An entry begins with its name.
struct EventList {
    int count;
    int capacity;
    const char* entries;
};
struct StageLog {
    int counts[2];
    void* stack;
    int current;
    void* stages;
    const EventList* events;
};

struct Event {
    std::atomic<uint64_t> key;
    std::atomic<int> deactivations;
    bool is_programs;  // not PETSc's own
};

struct Library {
    bool is_old() const { return handler == nullptr; }

    std::span<const char> range;
    void** log;  // null unless PETSc is initialised
    Callback* begin;
    Callback* end;
    Handler* handler;
    const bool* synchronises;
    int (*id_of)(const char*, int*);
    int (*name_of)(int, const char**);
    int (*count_events)(void* log, int64_t*);

    Callback users_begin;
    Callback users_end;
    std::atomic<bool> is_withdrawn;
    Event events[max_events];
    const char* stages[max_stages];
};

// The one whose pointers lead here. A process may have loaded several.
constinit Library* attached = nullptr;

// An entry's size depends on how PETSc was configured, and shows in where the second name is.
const char* old_name_of(const Library& library, int event) {
    const EventList& list = *static_cast<const StageLog*>(*library.log)->events;
    const auto name_at = [&](size_t offset) { return pointer_in<const char>(word_at<Word>(list.entries + offset)); };
    if (event >= list.count) return nullptr;
    if (event == 0) return name_at(0);
    for (const size_t size : {16, 24, 32}) {
        std::array<char, 1> letter{};
        int id = -1;
        if (runtime::copy_if_readable(letter.data(), reinterpret_cast<uintptr_t>(name_at(size)), 1) &&
            library.id_of(name_at(size), &id) == 0 && id == 1)
            return name_at(size * event);
    }
    return nullptr;
}

// PETSc pads some names, to lay its table out.
Text trimmed(Text name) {
    while (name.starts_with(' ')) name.remove_prefix(1);
    while (name.ends_with(' ')) name.remove_suffix(1);
    return name;
}

// Empty for a number that was never registered, about which PETSc would print an error.
[[gnu::cold]] Text name_of(const Library& library, int event) {
    if (library.is_old()) return trimmed(text_at(old_name_of(library, event)));
    int64_t count = 0;  // a PetscInt may be only its lower half
    const char* name = nullptr;
    if (library.count_events(*library.log, &count) == 0 && event < count) library.name_of(event, &name);
    return trimmed(text_at(name));
}

[[gnu::cold]] uint64_t learn_event(Library& library, int event) {
    const Text name = name_of(library, event);
    if (name.empty()) return 0;
    if (!library.events[event].is_programs) describe(name, "role", "library");
    return library.events[event].key = hash_of(name);
}

bool is_tagged(const Frame& frame, uintptr_t tag) { return frame.family == Family::petsc && frame.tag == tag; }

// An event that begins inside itself in the same stage, as a block's KSPSolve does, is no new call.
[[gnu::noinline]] void begin_any_event(Library& library, int number) {
    const Entered tree;
    if (!tree || number < 0) return;
    if (static_cast<size_t>(number) >= max_events) return runtime::count_loss(schema::Loss::regions_not_timed);
    const Event& event = library.events[number];
    const bool is_active = event.deactivations.load(std::memory_order_relaxed) == 0;
    Frame* const open = innermost(*tree, [&](const Frame& frame) {
        return is_tagged(frame, number) || (is_active && is_tagged(frame, stage_tag));
    });
    if (open != nullptr && open->tag != stage_tag) {
        open->caller++;
        return;
    }
    uint64_t key = event.key.load(std::memory_order_relaxed);
    if (!is_active || (key == 0 && (key = learn_event(library, number)) == 0)) return;
    if (begin_region(*tree, key, Family::petsc, number, [&] { return Naming{name_of(library, number)}; }) != 0)
        tree->top->caller = 0;
}

[[gnu::noinline]] void end_any_event(int number) {
    const Entered tree;
    if (!tree || number < 0 || ends_too_deep(*tree)) return;
    Frame* const open = innermost(*tree, [&](const Frame& frame) { return is_tagged(frame, number); });
    if (open == nullptr) return;
    open->caller != 0 ? void(open->caller--) : end_frame(*tree, *open);
}

// A solver with small vectors has millions of events a second.
[[gnu::always_inline]] inline void begin_event(Library& library, int number) {
    Tree* const tree = idle_tree();
    if (tree != nullptr && static_cast<size_t>(number) < max_events) [[likely]] {
        const Event& event = library.events[number];
        const uint64_t key = event.key.load(std::memory_order_relaxed);
        const Entered entered(*tree);
        if (key != 0 && event.deactivations.load(std::memory_order_relaxed) == 0 &&
            begin_plainly(*tree, key, Family::petsc, number) != 0) [[likely]] {
            tree->top->caller = 0;
            return;
        }
    }
    begin_any_event(library, number);
}

void end_event(int number) {
    Tree* const tree = idle_tree();
    if (tree == nullptr || number < 0 || !is_tagged(*tree->top, number) || tree->top->caller != 0 ||
        !ends_plainly(*Entered(*tree), Family::petsc)) [[unlikely]]
        end_any_event(number);
}

int begin_old(Word event, Word zero, Word a, Word b, Word c, Word d) {
    Library* const library = attached;
    if (library == nullptr) return 0;
    const int error = library->users_begin != nullptr ? library->users_begin(event, zero, a, b, c, d) : 0;
    begin_event(*library, static_cast<int>(event));
    return error;
}

int end_old(Word event, Word zero, Word a, Word b, Word c, Word d) {
    const Library* const library = attached;
    end_event(static_cast<int>(event));
    return library != nullptr && library->users_end != nullptr ? library->users_end(event, zero, a, b, c, d) : 0;
}

int begin_new(Word /*handler*/, Word event, Word /*a*/, Word /*b*/, Word /*c*/, Word /*d*/) {
    if (Library* const library = attached) begin_event(*library, static_cast<int>(event));
    return 0;
}

int end_new(Word /*handler*/, Word event, Word /*a*/, Word /*b*/, Word /*c*/, Word /*d*/) {
    end_event(static_cast<int>(event));
    return 0;
}

// With a pointer set, the old macros index by the current stage, and under -log_sync they make barriers.
bool can_attach(const Library& library) {
    if (library.log == nullptr || *library.log == nullptr) return false;
    if (!library.is_old()) return library.handler->object == nullptr;
    return static_cast<const StageLog*>(*library.log)->current >= 0 &&
           (library.synchronises == nullptr || !*library.synchronises || *library.begin != nullptr);
}

void attach(Library& library) {
    if (attached != nullptr || !can_attach(library)) return;
    attached = &library;
    library.users_begin = std::exchange(*library.begin, library.is_old() ? begin_old : begin_new);
    library.users_end = std::exchange(*library.end, library.is_old() ? end_old : end_new);
}

// A program that has assigned to the pointers itself keeps them, and may pass its calls on to here.
void withdraw(Library& library) {
    if (attached != &library || *library.begin != (library.is_old() ? begin_old : begin_new) ||
        *library.end != (library.is_old() ? end_old : end_new))
        return;
    *library.begin = library.users_begin;
    *library.end = library.users_end;
    attached = nullptr;
}

Library* library_of(const Trampoline& trampoline) { return static_cast<Library*>(trampoline.aid); }

void call_withdrawn(Trampoline& trampoline, Arguments& arguments) {
    constexpr size_t stack_words = 2;  // Fortran's PetscInitialize has the most
    Library* const library = library_of(trampoline);
    if (library == nullptr || library->is_withdrawn.exchange(true)) return pass_on(trampoline, arguments, stack_words);
    withdraw(*library);
    pass_on(trampoline, arguments, stack_words);
    attach(*library);
    library->is_withdrawn = false;
}

// Programs often leave their last stage pushed. The numbers mean something else if PETSc is initialised again.
void finalize(Trampoline& trampoline, Arguments& arguments) {
    end_all_foreign(Family::petsc);
    call_withdrawn(trampoline, arguments);
    Library* const library = library_of(trampoline);
    if (library == nullptr || *library->log != nullptr) return;
    if (attached == library) attached = nullptr;
    for (Event& event : library->events)
        if (event.key != 0 || event.deactivations != 0 || event.is_programs) new (&event) Event();
}

template <class Value, size_t size>
Value* place_of(Value (&values)[size], Word number) {
    return static_cast<uint32_t>(number) < size ? &values[static_cast<uint32_t>(number)] : nullptr;
}

bool has_succeeded(const Arguments& arguments) { return static_cast<int>(arguments.result()) == 0; }

// It is also the cue where PETSc is initialised by a way that has no wrapper.
void register_event(Trampoline& trampoline, Arguments& arguments) {
    Library* const library = library_of(trampoline);
    const int* const number = pointer_in<const int>(arguments[2]);
    const uintptr_t caller = arguments.return_address();
    call_withdrawn(trampoline, arguments);
    if (library == nullptr || !has_succeeded(arguments)) return;
    if (Event* event = place_of(library->events, *number))
        event->is_programs = caller - reinterpret_cast<uintptr_t>(library->range.data()) >= library->range.size();
}

template <int change>
void deactivate_event(Trampoline& trampoline, Arguments& arguments) {
    if (Library* const library = library_of(trampoline))
        if (Event* event = place_of(library->events, arguments[0])) event->deactivations += change;
    pass_on(trampoline, arguments, 0);
}

void register_stage(Trampoline& trampoline, Arguments& arguments) {
    Library* const library = library_of(trampoline);
    const char* const name = pointer_in<const char>(arguments[0]);
    const int* const number = pointer_in<const int>(arguments[1]);
    pass_on(trampoline, arguments, 0);
    if (library == nullptr || !has_succeeded(arguments)) return;
    if (const Entered tree; tree)
        if (const char** stage = place_of(library->stages, *number)) *stage = lasting_copy(text_at(name));
}

// PETSc pushes the main stage as it starts, and pops and pushes the open ones to print them. Those are passed over.
void push_stage(Trampoline& trampoline, Arguments& arguments) {
    Library* const library = library_of(trampoline);
    const Word number = arguments[0];
    pass_on(trampoline, arguments, 0);
    if (library == nullptr || library->is_withdrawn || !has_succeeded(arguments)) return;
    attach(*library);
    const char* const* const name = place_of(library->stages, number);
    begin_foreign(Family::petsc, stage_tag,
                  name != nullptr && *name != nullptr ? *name
                  : static_cast<int>(number) == 0     ? "Main Stage"
                                                      : "");
}

void pop_stage(Trampoline& trampoline, Arguments& arguments) {
    Library* const library = library_of(trampoline);
    pass_on(trampoline, arguments, 0);
    if (library == nullptr || library->is_withdrawn) return;
    end_foreign(Family::petsc, stage_tag);
    if (!can_attach(*library)) withdraw(*library);
}

// Before 3.18 these make the host wait for the GPU whenever the pointers are set.
void time_gpu(Trampoline& trampoline, Arguments& arguments) {
    const Library* const library = library_of(trampoline);
    if (library == nullptr || library != attached || !library->is_old() || library->users_begin != nullptr)
        return pass_on(trampoline, arguments, 0);
    arguments.integers[0] = 0;
}

constexpr Wrapped functions[] = {
    {"PetscLogEventRegister", register_event},
    {"PetscLogEventDeactivatePush", deactivate_event<1>},
    {"PetscLogEventDeactivatePop", deactivate_event<-1>},
    {"PetscLogStageRegister", register_stage},
    {"PetscLogStagePush", push_stage},
    {"PetscLogStagePop", pop_stage},
    {"PetscFinalize", finalize},
    {"petscfinalize_", finalize},
    {"PetscInitialize", call_withdrawn},
    {"PetscInitializeNoArguments", call_withdrawn},
    {"PetscInitializeNoPointers", call_withdrawn},
    {"petscinitializef_", call_withdrawn},
    {"PetscLogIsActive", call_withdrawn},
    {"PetscLogSet", call_withdrawn},
    {"PetscLogDefaultBegin", call_withdrawn},
    {"PetscLogAllBegin", call_withdrawn},
    {"PetscLogTraceBegin", call_withdrawn},
    {"PetscLogNestedBegin", call_withdrawn},
    {"PetscLogMPEBegin", call_withdrawn},
    {"PetscLogView", call_withdrawn},
    {"PetscLogEventGetPerfInfo", call_withdrawn},
    {"PetscLogEventGetFlops", call_withdrawn},
    {"PetscLogGpuTimeBegin", time_gpu},
    {"PetscLogGpuTimeEnd", time_gpu},
};

// Null for a PETSc that was built without its log, or whose handlers are not as they are known here.
void* examine(const runtime::LinkedObject& object) {
    constexpr size_t handler_count = 4;
    auto* const handlers = static_cast<Handler*>(variable_of(object, "PetscLogHandlers"));
    bool is_known = handlers == nullptr;
    if (!is_known)
        object.for_each_symbol([&](const char* name, const Elf64_Sym& symbol) {
            is_known |= symbol.st_size == handler_count * sizeof(Handler) && Text(name) == "PetscLogHandlers";
        });
    // Its tables stay untouched until they are used.
    auto* const library = static_cast<Library*>(is_known ? runtime::allocate(sizeof(Library)) : nullptr);
    if (library == nullptr) return nullptr;
    const auto bind = [&]<class Pointer>(Pointer& pointer, void* address) {
        pointer = reinterpret_cast<Pointer>(address);
        is_known &= address != nullptr;
    };
    library->range = object.range();
    if (handlers != nullptr) {
        library->handler = &handlers[handler_count - 1];
        library->begin = &library->handler->begin;
        library->end = &library->handler->end;
        bind(library->log, variable_of(object, "petsc_log_state"));
        bind(library->name_of, object.function("PetscLogEventGetName"));
        bind(library->count_events, object.function("PetscLogStateGetNumEvents"));
    } else {
        bind(library->log, variable_of(object, "petsc_stageLog"));
        bind(library->begin, variable_of(object, "PetscLogPLB"));
        bind(library->end, variable_of(object, "PetscLogPLE"));
        bind(library->id_of, object.function("PetscLogEventGetId"));
        library->synchronises = static_cast<const bool*>(variable_of(object, "PetscLogSyncOn"));
    }
    return is_known ? library : nullptr;
}

}  // namespace

PARSCOPE_SYMBOL_PATCHER(patcher_for<functions, schema::Probe::petsc, examine>());

}  // namespace parscope::regions::petsc
