#include "record/probes/mpi/forward.hpp"

#include <array>
#include <bit>

#include "record/probes/mpi/behaviours.hpp"

namespace parscope::mpi {
namespace {

template <size_t... arity>
constexpr auto forwarders(std::index_sequence<arity...> /*arities*/) {
    return std::array<Word (*)(void*, const Word*), sizeof...(arity)>{forward<arity>...};
}

}  // namespace

Word forward(const Function& function, void* next, const Word* arguments) {
    static constexpr auto by_arity = forwarders(std::make_index_sequence<max_arguments + 1>());
    if (function.behave == behaviour::timer) return std::bit_cast<Word>(reinterpret_cast<double (*)()>(next)());
    return by_arity[function.arity](next, arguments);
}

}  // namespace parscope::mpi
