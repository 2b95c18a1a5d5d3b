// Where this parscope's parts are. They are found from the running program, so an installation can be moved.
// A copy of the program that a launcher has broadcast finds the installation that it came from.
#pragma once

#include <filesystem>

namespace parscope::launch {

struct Installation {
    std::filesystem::path command;
    std::filesystem::path library;
};

// Throws if the library is missing.
Installation find_installation();

}  // namespace parscope::launch
