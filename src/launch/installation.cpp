#include "launch/installation.hpp"

#include <unistd.h>

#include "error/error.hpp"

namespace parscope::launch {

Installation find_installation() {
    const std::filesystem::path command = std::filesystem::read_symlink("/proc/self/exe");
    const std::filesystem::path library = command.parent_path().parent_path() / "lib/parscope/libparscope.so";
    if (access(library.c_str(), R_OK) != 0)
        throw system_error("cannot read " + library.string(), "Keep an installation's bin and lib folders together.");
    return {command, library};
}

}  // namespace parscope::launch
