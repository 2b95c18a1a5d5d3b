// What an MPI function's name says about it. Other tools' recordings have nothing else to go by.
#pragma once

#include <string_view>

#include "store/format/messages.hpp"

namespace parscope::importing {

// How data flows in a collective operation.
enum class Flow : uint8_t { among_all, from_root, to_root, upwards, among_neighbours };

struct MpiTraits {
    schema::Role role = schema::Role::local;
    Flow flow = Flow::among_all;
    bool moves_data = false;
    bool only_posts = false;  // it starts or prepares a request

    // Of a collective operation, such as "allreduce" for MPI_Iallreduce_c.
    std::string operation;
};

MpiTraits traits_of(std::string_view function);

}  // namespace parscope::importing
