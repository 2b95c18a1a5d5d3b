// MPE's logging calls. Each is passed on to the program's MPE library, or to the stand-in for one.
//
// Often only rank 0 describes the states, so elsewhere an event of unknown meaning is taken to end a state that the one
// before it has begun, or else to begin one. The analysis has all ranks' descriptions, and drops what was guessed
// wrong.
#include <charconv>
#include <utility>

#include "record/probes/regions/known.hpp"
#include "record/probes/regions/notes.hpp"
#include "record/probes/regions/stack.hpp"
#include "record/runtime/symbol_patching.hpp"

namespace parscope::regions::mpe {
namespace {

using runtime::Word;

constexpr int null_event = -99'999;  // what MPE's library that logs nothing gives out
constexpr int first_event = 600;
constexpr int first_solo_event = 5000;

// A solo event is its own start and end.
struct Meaning {
    bool is_known;
    int start;
    int end;
    Text name;
    Text colour;
};

constinit Known<Meaning, 16'384> meanings;
constinit std::atomic<int> next_event{first_event};
constinit std::atomic<int> next_solo_event{first_solo_event};
constinit std::atomic<bool> is_stopped{false};

// MPE's functions call each other.
constinit thread_local bool is_inside = false;

uint64_t key_of(int event) { return fold(0, static_cast<uint32_t>(event)); }

void describe(int start, int end, Text name = {}, Text colour = {}) {
    const Entered tree;
    if (!tree) return;
    name = as_kept(name);
    // Such as "light blue:vlines3", with a pattern.
    std::array<char, 32> plain{};
    colour = as_kept(colour, std::min(plain.size(), colour.find(':')));
    colour = {plain.data(), std::ranges::remove_copy(colour, plain.data(), ' ').out};
    const Meaning earlier = meanings.value(key_of(start));
    if (earlier.is_known && earlier.end == end && earlier.name == name && earlier.colour == colour) return;
    Meaning meaning{};
    meanings.with(key_of(start), [&](Meaning& known) {
        known = meaning = {true, start, end, copy_of(name), copy_of(colour)};
    });
    if (!meaning.is_known || !meanings.with(key_of(end), [&](Meaning& known) { known = meaning; }))
        return runtime::count_loss(schema::Loss::regions_not_timed);
    if (!name.empty())
        *runtime::add_series<schema::MpeEvents>({.labels = {.name = name, .colour = colour}}).metrics = {.start = start,
                                                                                                         .end = end};
}

void log(int event) {
    const Entered tree;
    if (!tree) return;
    const Meaning meaning = meanings.value(key_of(event));
    const auto state_of = [&](int start) {
        return innermost(*tree, [&](const Frame& frame) {
            return frame.family == Family::mpe && frame.tag == static_cast<uintptr_t>(start);
        });
    };
    if (!meaning.is_known || event != meaning.start) {
        if (ends_too_deep(*tree)) return;
        const int start = meaning.is_known ? meaning.start : event - 1;
        Frame* frame = state_of(start);
        if (frame != nullptr && (meaning.is_known || !meanings.value(key_of(start)).is_known))
            return end_frame(*tree, *frame);
        if (meaning.is_known && !is_stopped) warn_unbalanced("MPE_Log_event", meaning.name);
        if (meaning.is_known) return;
        if (Frame* unended = state_of(event)) end_frame(*tree, *unended);
    }
    if (is_stopped) return;
    std::array<char, 32> numbered{"MPE event "};
    const Text name = !meaning.name.empty()
                          ? meaning.name
                          : Text(numbered.data(), std::to_chars(numbered.data() + strlen(numbered.data()),
                                                                numbered.data() + numbered.size(), event)
                                                      .ptr);
    if (meaning.is_known && meaning.start == meaning.end) return mark(*tree, name);
    begin_region(*tree, hash_of(name), Family::mpe, event,
                 [&] { return Naming{.name = name, .colour = meaning.colour}; });
}

void give_number(Word& given) {
    if (static_cast<int>(given) == null_event) given = next_event++;
}

void give_state(int* start, int* end) {
    if (*start == null_event) {
        *start = next_event.fetch_add(2);
        *end = *start + 1;
    }
    describe(*start, *end);
}

void give_solo_event(int* event) {
    if (*event == null_event) *event = next_solo_event++;
    describe(*event, *event);
}

// Older compilers pass a length of 32 bits.
Text from_fortran(const char* text, int length) {
    while (length > 0 && text[length - 1] == ' ') length--;
    return {text, static_cast<size_t>(std::max(length, 0))};
}

// The arguments that a call had, and its result.
struct Call {
    static constexpr size_t max_words = 8;

    Word words[max_words];
    Word& result;

    int number(size_t place) const { return static_cast<int>(words[place]); }
    int* pointer(size_t place) const { return reinterpret_cast<int*>(words[place]); }
    int behind(size_t place) const { return *pointer(place); }
    Text text(size_t place) const { return text_at(reinterpret_cast<const char*>(words[place])); }
    Text text(size_t place, size_t length_at) const {
        return from_fortran(reinterpret_cast<const char*>(words[place]), number(length_at));
    }
};

// These begin after a communicator, if the function has one.
template <size_t first>
void describe_state(const Call& call) {
    describe(call.number(first), call.number(first + 1), call.text(first + 2), call.text(first + 3));
}

// The first MPE's has no colour, and a mark needs none.
template <size_t first>
void describe_event(const Call& call) {
    describe(call.number(first), call.number(first), call.text(first + 1));
}

template <size_t first>
void log_event(const Call& call) {
    log(call.number(first));
}

template <size_t lengths_at>
void describe_state_in_fortran(const Call& call) {
    describe(call.behind(0), call.behind(1), call.text(2, lengths_at), call.text(3, lengths_at + 1));
}

void describe_event_in_fortran(const Call& call, size_t length_at) {
    describe(call.behind(0), call.behind(0), call.text(1, length_at));
}

void log_in_fortran(const Call& call) { log(call.behind(0)); }

struct Function {
    std::string_view in_c;
    std::string_view in_fortran;
    void (*action)(const Call&);  // after the library's function
};

constexpr Function functions[] = {
    {"MPE_Start_log", "mpe_start_log_", [](const Call&) { is_stopped = false; }},
    {"MPE_Stop_log", "mpe_stop_log_", [](const Call&) { is_stopped = true; }},
    {"MPE_Log_get_event_number", "mpe_log_get_event_number_", [](const Call& call) { give_number(call.result); }},
    {"MPE_Log_get_state_eventIDs", "mpe_log_get_state_eventids_",
     [](const Call& call) { give_state(call.pointer(0), call.pointer(1)); }},
    {"MPE_Log_get_solo_eventID", "mpe_log_get_solo_eventid_",
     [](const Call& call) { give_solo_event(call.pointer(0)); }},
    {"MPE_Describe_state", "", describe_state<0>},
    {"MPE_Describe_info_state", "", describe_state<0>},
    {"MPE_Describe_comm_state", "", describe_state<1>},
    {"MPE_Describe_event", "", describe_event<0>},
    {"MPE_Describe_info_event", "", describe_event<0>},
    {"MPE_Describe_comm_event", "", describe_event<1>},
    {"MPE_Log_event", "", log_event<0>},
    {"MPE_Log_bare_event", "", log_event<0>},
    {"MPE_Log_info_event", "", log_event<0>},
    {"MPE_Log_comm_event", "", log_event<1>},
    {"", "mpe_describe_state_", describe_state_in_fortran<4>},
    {"", "mpe_describe_info_state_", describe_state_in_fortran<5>},
    // Where the first MPE's has the name's length, the second's has the colour.
    {"", "mpe_describe_event_",
     [](const Call& call) { describe_event_in_fortran(call, call.words[2] < 65'536 ? 2 : 3); }},
    {"", "mpe_describe_info_event_", [](const Call& call) { describe_event_in_fortran(call, 4); }},
    {"", "mpe_log_event_", log_in_fortran},
    {"", "mpe_log_bare_event_", log_in_fortran},
    {"", "mpe_log_info_event_", log_in_fortran},
};

const Function* function_named(std::string_view name) {
    const auto* found = std::ranges::find_if(
        functions, [&](const Function& each) { return name == each.in_c || name == each.in_fortran; });
    return name.empty() || found == std::end(functions) ? nullptr : found;
}

void handle(runtime::Trampoline& trampoline, runtime::Arguments& arguments) {
    constexpr size_t stack_words = Call::max_words - runtime::Arguments::in_registers;
    Call call{{}, arguments.integers[0]};
    const size_t readable = runtime::Arguments::in_registers + runtime::readable_words(arguments.stack, stack_words);
    for (size_t i = 0; i < readable; i++) call.words[i] = arguments[i];
    const bool is_outermost = !std::exchange(is_inside, true);
    pass_on(trampoline, arguments, stack_words);
    is_inside = !is_outermost;
    if (is_outermost) static_cast<const Function*>(trampoline.about)->action(call);
}

}  // namespace

PARSCOPE_SYMBOL_PATCHER(
        .is_library =
            [](const runtime::LinkedObject& object) {
                return std::ranges::any_of(functions, [&](const Function& each) {
                    return object.find(each.in_c) || object.find(each.in_fortran);
                });
            },
        .is_wanted = [](std::string_view name) { return function_named(name) != nullptr; },
        .wrapper_for =
            [](const runtime::Import& import, void* target) {
                return runtime::address_for({.handle = handle, .target = target, .about = function_named(import.name)});
            });

}  // namespace parscope::regions::mpe
