// Finds the program in a command that begins with a launcher.
#pragma once

#include <string>
#include <vector>

namespace parscope::launch {

using Command = std::vector<std::string>;

bool is_launcher(const std::string& program);

struct Launched {
    std::string program;
    bool is_certain = false;  // every option before it was understood
    bool is_here = false;     // the launcher will look for it on this machine, as a shell would
};

// The programs that a launcher will start: more than one if they are separated by colons.
std::vector<Launched> launched_programs(const Command& command);

}  // namespace parscope::launch
