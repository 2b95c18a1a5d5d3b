// Finds the program in a command that begins with a launcher.
#pragma once

#include <string>
#include <vector>

namespace parscope::launch {

using Command = std::vector<std::string>;

bool is_launcher(const std::string& program);

// Whether a launcher has started this process, so that the command is to be one of its ranks.
bool is_inside_launcher(const Command& command);

// Of `run` in `flux run`, or the command's size.
size_t place_of_subcommand(const Command& command);

// For `exec`. They point into the command.
std::vector<char*> arguments_of(const Command& command);

struct Launched {
    std::string program;
    size_t place = 0;         // in the command
    bool is_certain = false;  // every option before it was understood
    bool is_here = false;     // the launcher will look for it on this machine, as a shell would
};

// The programs that a launcher will start: more than one if they are separated by colons.
std::vector<Launched> launched_programs(const Command& command);

}  // namespace parscope::launch
