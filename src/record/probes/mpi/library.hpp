// The libraries in the process that define MPI's functions: which one is measured, which ABI that has, and how to ask
// it things.
#pragma once

#include <atomic>
#include <cstring>

#include "record/probes/mpi/abi/abi.hpp"
#include "record/probes/mpi/function.hpp"
#include "record/runtime/guards.hpp"

namespace parscope::mpi {

// One loading of a file. Never freed.
struct Library {
    enum Kind : uint8_t {
        mpi,
        tool,      // stands in front of an MPI, with that one's handles
        stand_in,  // for serial programs, or a layer that finds its MPI by `dlsym`. Its handles may be anything
    };
    enum State : uint8_t { unused, recognised, unknown };

    Kind kind;
    bool is_program;
    std::atomic<State> state;
    const void* address;  // within it
    Library* earlier;
};

[[gnu::visibility("hidden")]] extern constinit std::atomic<Library*> latest_library;

// These two are of the measured MPI: the first that is called for more than its version or its state.
[[gnu::visibility("hidden")]] extern constinit Abi abi;
[[gnu::visibility("hidden")]] extern constinit void* own_functions[static_cast<size_t>(Id::count)];

// Whether a call of the library's function is to be counted. If not, the loss is.
bool is_counted(Library& library, const Function& function);

// After a stand-in's MPI_Init, which may have started a real MPI.
void note_stand_in();

template <class T>
Word as_word(T value) {
    if constexpr (std::is_pointer_v<T>) {
        return reinterpret_cast<Word>(value);
    } else {
        return static_cast<Word>(value);
    }
}

// Calls MPI on parscope's own behalf, past any other tool. Only for what is local and cannot fail, and never under a
// lock of parscope's: a thread inside MPI's lock may call back and want it.
template <class... Arguments>
bool ask(Id id, Arguments... arguments) {
    const auto function =
        reinterpret_cast<Word (*)(decltype(as_word(arguments))...)>(own_functions[static_cast<size_t>(id)]);
    if (function == nullptr) return false;
    runtime::own_work++;
    const Word result = function(as_word(arguments)...);
    runtime::own_work--;
    return succeeded(result);
}

[[gnu::always_inline]] inline Word as_handle(Word argument) { return argument & abi.handle_mask; }

[[gnu::always_inline]] inline Word handle_at(Word array, size_t index = 0) {
    return abi.handle_size == 4 ? as_pointer<uint32_t>(array)[index] : as_pointer<Word>(array)[index];
}

// A handle that MPI makes for parscope, or 0.
template <class... Arguments>
Word ask_for_handle(Id id, Arguments... arguments) {
    alignas(Word) char handle[sizeof(Word)] = {};
    if (!ask(id, arguments..., handle)) return 0;
    uint32_t narrow = 0;
    Word wide = 0;
    memcpy(&narrow, handle, sizeof narrow);
    memcpy(&wide, handle, sizeof wide);
    return abi.handle_size == 4 ? narrow : wide;
}

void free_group(Word group);

}  // namespace parscope::mpi
