// Where this parscope's parts are. They are found from the running program, so an installation can be moved.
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
