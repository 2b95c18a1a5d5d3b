// Undoes what gfortran, Intel's compilers and flang do to a procedure's name.
#pragma once

#include "record/symbols/readable_name.hpp"

namespace parscope::symbols {

// "module::procedure", "procedure" or the program's name. Any other symbol comes back unchanged.
std::string fortran_name(std::string_view symbol, const Origin& origin);

}  // namespace parscope::symbols
