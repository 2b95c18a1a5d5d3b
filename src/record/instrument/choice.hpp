// Which routines and loops are measured.
#pragma once

#include "record/instrument/gcc.hpp"

namespace parscope {

// A routine or a loop, as the source has it.
struct Source {
    std::string routine;
    std::string full_name;  // in Fortran with its module and its host, as in `mesh::refine`
    std::string file;
    int line = 0;
    int column = 0;
    bool is_loop = false;
};

struct Choice {
    bool has_loops = false;
    bool has_innermost = false;
    std::vector<std::string> only;  // patterns of a routine, of a file, or of FILE:LINE or FILE:FIRST-LAST
    std::vector<std::string> skipped;

    bool includes(const Source& source) const;

    // Whether a loop is wanted even if it is innermost and calls nothing.
    bool insists_on(const Source& loop) const;
};

extern Choice choice;

Source source_of(tree routine);

// Whether a function is the program's, and not the system's, the compiler's or parscope's. It may have no body here.
bool is_programs(tree function);

// Whether the source has it as a routine, and the user wants that measured.
bool is_chosen_routine(tree function);

}  // namespace parscope
