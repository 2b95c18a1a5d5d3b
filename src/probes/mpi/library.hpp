// The MPI library that the program uses: where it is, which ABI it has, and how to ask it things.
#pragma once

#include <cstring>

#include "probes/mpi/abi/abi.hpp"
#include "probes/mpi/function.hpp"

namespace parscope::mpi {

[[gnu::visibility("hidden")]] extern constinit Abi abi;

// The definition behind this library's: another tool's, or MPI's own. Null if there is none. The first that is found
// settles `abi`.
void* next_definition(Entry entry);

// What a call returns when nothing defines it. The program found only parscope's symbol, by `dlsym` or as a weak one.
Word answer_without_mpi(Id id, const Word* arguments);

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
    void* function = next_definition(entry_of(id, true));
    return function != nullptr &&
           succeeded(reinterpret_cast<Word (*)(decltype(as_word(arguments))...)>(function)(as_word(arguments)...));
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
