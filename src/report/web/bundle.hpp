// The front end: one HTML file, built from web/ and held in the program.
#pragma once

#include <string_view>

namespace parscope::web {

// Empty if parscope was built without it.
std::string_view bundle();

// Throws, saying what was missing.
void require_bundle();

}  // namespace parscope::web
