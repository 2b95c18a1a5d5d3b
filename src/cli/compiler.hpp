// The user's compiler, and the plug-in that fits it.
#pragma once

#include "cli/commands.hpp"
#include "store/format/folder.hpp"

namespace parscope::cli {

struct Compiler {
    enum class Family { gcc, clang, other };

    Words command;  // such as `mpif90`, or `ccache gcc`
    Family family = Family::other;
    std::string description;  // as -v prints it
};

// Throws if it cannot be run.
Compiler find_compiler(const std::string& command);

// For a GCC: the installed plug-in if that fits, or else one that is built for it once, in the user's cache. Throws,
// saying what is missing, if there can be none.
format::Path plug_in_for(const Compiler& compiler, const format::Path& prefix);

}  // namespace parscope::cli
