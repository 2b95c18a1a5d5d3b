// C++ names cut down to what tells a reader which function is meant: namespaces, classes and its own name.
#pragma once

#include <string>
#include <string_view>

namespace parscope::symbols {

// From a mangled symbol that has no clone suffix. One that cannot be read comes back unchanged.
std::string cxx_name(std::string_view symbol);

// From a demangled signature or a qualified name.
std::string shorten_cxx(std::string_view signature);

}  // namespace parscope::symbols
