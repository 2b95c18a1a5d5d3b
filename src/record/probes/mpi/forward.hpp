// Calls the function that the program meant to call.
#pragma once

#include <utility>

#include "record/probes/mpi/function.hpp"

namespace parscope::mpi {

template <size_t arity>
[[gnu::always_inline]] inline Word forward(void* next, const Word* arguments) {
    return [&]<size_t... index>(std::index_sequence<index...>) __attribute__((always_inline)) {
        return reinterpret_cast<Word (*)(decltype(index)...)>(next)(arguments[index]...);
    }
    (std::make_index_sequence<arity>());
}

Word forward(const Function& function, void* next, const Word* arguments);

}  // namespace parscope::mpi
