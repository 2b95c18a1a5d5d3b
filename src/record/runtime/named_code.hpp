// Frames that are in no binary, such as Python's or those of generated code. Only the process knows their names, and
// not for long, so it copies each to the collector at first sight. Safe in a signal handler.
#pragma once

#include <string_view>

#include "record/channel/layout.hpp"

namespace parscope::runtime {

struct NamedFunction {
    schema::CodeKind kind;
    std::string_view function;
    std::string_view file;    // of its source, if that is known
    std::string_view module;  // what tables give in place of a binary
};

// An address for stacks, sites and series, without a line. Equal names give the same one, until the process forks.
// 0, with the loss counted, when there is no room.
channel::CodeAddress name_code(const NamedFunction& named);

inline channel::CodeAddress at_line(channel::CodeAddress named, uint32_t line) {
    return named != 0 && line >> channel::line_bits == 0 ? named | line : named;
}

}  // namespace parscope::runtime
