// Runs a command as this process's child, as nearly as can be as if the user had run it directly.
#pragma once

#include <functional>

#include "record/launch/command_line.hpp"
#include "store/format/folder.hpp"

namespace parscope::launch {

// Replaces this process. It throws if it cannot.
[[noreturn]] void become(const format::Path& program, const Command& command);

// Done once a second, until it returns true.
using Errand = std::function<bool()>;

// Whether this process gives up its input, output and other pipes to the command.
enum class Streams { handed_over, kept };

// Passes signals on, stops when the command stops, and returns when it has ended. The command dies with this process.
format::JobEnd run_as_child(const format::Path& program, const Command& command, Errand errand = {},
                            Streams streams = Streams::handed_over);

// With the command's exit status, or by the signal that killed it.
[[noreturn]] void end_like(const format::JobEnd& end);

}  // namespace parscope::launch
