// Symbols to names for reading, where more is known than the symbol.
#pragma once

#include <string>
#include <string_view>

namespace parscope::symbols {

// What is known of the code behind a symbol.
struct Origin {
    bool fortran = false;
    std::string_view program;  // the Fortran main program's name
};

std::string readable_name(std::string_view symbol, const Origin& origin);

// A static variable, a variable of a Fortran module, or a common block as /name/.
std::string variable_name(std::string_view symbol, bool fortran);

// The last part of a binary's path.
std::string module_name(std::string_view path);

}  // namespace parscope::symbols
