// `parscope run`: checks a command, makes its run, and starts it so that it is measured.
#pragma once

#include <functional>

#include "record/launch/command_line.hpp"
#include "store/format/folder.hpp"

namespace parscope::launch {

struct Request {
    Command command;
    format::Path output;  // empty for a name after the program's
    bool is_quiet = false;
    std::optional<uint64_t> budget;
    std::optional<uint32_t> rate;
    std::vector<std::string> counters;
    std::string sample_on;
    bool follows_heap = false;
    std::vector<std::string> without;
    std::string progress_file;
    std::string progress_match;
    double progress_total = 0;
    std::vector<std::string> links;

    // Called once the run's folder exists, before the environment is changed and the command starts. Inside a launcher
    // every rank calls it.
    std::function<void(const format::Path&)> before_start;

    // Called around a launcher once the run is complete, in a process of its own.
    std::function<void(const format::Path&, const format::JobEnd&)> after_end;
};

struct Outcome {
    format::Path run;
    format::JobEnd end;
    bool has_stalled = false;  // then whoever touches the run may wait for ever
};

// Whether the command is to be part of the run of another parscope that the user has started around this one.
bool joins_outer_run(const Request& request);

// Inside a launcher, or inside another run, this process becomes the command and the call does not return.
Outcome measure(const Request& request);

// For Slurm's TaskProlog: the lines that make its task part of the batch job's run, which is kept in `folder`.
std::string prolog(const Request& request, const format::Path& folder);

// Prints an error. Under a launcher every rank finds the same, and only a node's first prints it.
void tell_once(const std::string& message);

}  // namespace parscope::launch
