// PerfStubs' timers. Its library prints a line when it finds a tool's `ps_tool_initialize`, so parscope offers none.
// Where the library has looked for one in vain, parscope answers its calls instead.
#include "record/probes/regions/foreign/foreign.hpp"
#include "record/probes/regions/stack.hpp"

namespace parscope::regions::perfstubs {
namespace {

using runtime::Arguments;
using runtime::Trampoline;

// The program's macros make no call unless `perfstubs_initialized` is `success`.
enum State : int { unknown, success, failure };

struct Library {
    State* state;
    bool is_answered;
};

// Some releases of PETSc hold a copy, to which they only repeat their events.
void* examine(const runtime::LinkedObject& object) {
    auto* const state = static_cast<State*>(variable_of(object, "perfstubs_initialized"));
    Library* const library = state == nullptr || object.find("PetscInitialize") ? nullptr : runtime::make<Library>();
    if (library != nullptr) library->state = state;
    return library;
}

void initialize(Trampoline& trampoline, Arguments& arguments) {
    pass_on(trampoline, arguments, 0);
    auto* const library = static_cast<Library*>(trampoline.aid);
    if (library == nullptr || *library->state != failure) return;
    library->is_answered = true;
    *library->state = success;
}

template <void (*answer)(Arguments&)>
void in_its_place(Trampoline& trampoline, Arguments& arguments) {
    const auto* const library = static_cast<const Library*>(trampoline.aid);
    library != nullptr && library->is_answered ? answer(arguments) : pass_on(trampoline, arguments, 0);
}

// A timer is its name. One that the library made before it was initialised is a block of no bytes, and must not be
// read.
constexpr runtime::Word own_timer = 1;

void create_timer(Arguments& arguments) {
    const Entered tree;
    const char* const name = tree ? lasting_copy(text_at(pointer_in<const char>(arguments[0]))) : nullptr;
    arguments.integers[0] = name == nullptr ? 0 : reinterpret_cast<runtime::Word>(name) + own_timer;
}

void start_named(Arguments& arguments) {
    const Text name = text_at(pointer_in<const char>(arguments[0]));
    begin_foreign(Family::perfstubs, hash_of(as_kept(name)), name);
}

void stop_named(Arguments& arguments) {
    end_foreign(Family::perfstubs, hash_of(as_kept(text_at(pointer_in<const char>(arguments[0])))));
}

template <void (*by_name)(Arguments&)>
void by_timer(Arguments& arguments) {
    if ((arguments[0] & own_timer) == 0) return;
    arguments.integers[0] -= own_timer;
    by_name(arguments);
}

void stop_current(Arguments& /*arguments*/) {
    const Entered tree;
    if (!tree || ends_too_deep(*tree)) return;
    if (Frame* frame = innermost(*tree, [](const Frame& open) { return open.family == Family::perfstubs; }))
        end_frame(*tree, *frame);
}

// The library's own would leak a block at each sample.
void create_no_counter(Arguments& arguments) { arguments.integers[0] = 0; }

constexpr Wrapped functions[] = {
    {"ps_initialize_", initialize},
    {"ps_timer_create_", in_its_place<create_timer>},
    {"ps_timer_start_", in_its_place<by_timer<start_named>>},
    {"ps_timer_stop_", in_its_place<by_timer<stop_named>>},
    {"ps_start_string_", in_its_place<start_named>},
    {"ps_stop_string_", in_its_place<stop_named>},
    {"ps_stop_current_", in_its_place<stop_current>},
    {"ps_dynamic_phase_start_", in_its_place<start_named>},
    {"ps_dynamic_phase_stop_", in_its_place<stop_named>},
    {"ps_create_counter_", in_its_place<create_no_counter>},
};

}  // namespace

PARSCOPE_SYMBOL_PATCHER(patcher_for<functions, schema::Probe::perfstubs, examine>());

}  // namespace parscope::regions::perfstubs
