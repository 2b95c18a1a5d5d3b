// The commands. Each takes the words after its name, and returns the exit status.
#pragma once

#include <string>
#include <vector>

// Its function, its name, and what it does. One without a description is parscope's own, and is not listed.
#define PARSCOPE_COMMANDS(X)                                                                        \
    X(run, "run", "Measure a command. The word `run` may be left out")                              \
    X(report, "report", "Print the summary or a table of a running or finished job")                \
    X(view, "view", "Show a running or finished job in the browser")                                \
    X(top, "top", "Show a running job in the terminal, live")                                       \
    X(stacks, "stacks", "Show what every rank is doing now, and who waits for whom")                \
    X(analyze, "analyze", "Analyse all of a big run's log once, alone or under mpirun")             \
    X(compare, "compare", "Show what changed between runs, or how a program scales")                \
    X(sweep, "sweep", "Try a command on several ranks, threads and settings, and say which to use") \
    X(list, "list", "List many runs, and who and what wastes most")                                 \
    X(export_run, "export", "Write a run in another tool's format")                                 \
    X(import_run, "import", "Make a run from another tool's recording")                             \
    X(time_command, "time", "Time a command, as GNU time does")                                     \
    X(timers, "timers", "Measure each timer's resolution and cost, and say which to use")           \
    X(prolog, "prolog", "Measure every job, from Slurm's TaskProlog")                               \
    X(doctor, "doctor", "Check what works on this machine, and say how to fix the rest")            \
    X(flags, "flags", "Print compiler flags for annotations, and for timing routines and loops")    \
    X(complete, "--complete", "")                                                                   \
    X(manual_pages, "--manual-pages", "")                                                           \
    X(reference, "--reference", "")                                                                 \
    X(collect, "collect", "")                                                                       \
    X(publish, "publish", "")                                                                       \
    X(summarise, "summarise", "")

namespace parscope::cli {

using Words = std::vector<std::string>;

#define PARSCOPE_COMMAND(function, name, description) int function(const Words& words);
PARSCOPE_COMMANDS(PARSCOPE_COMMAND)
#undef PARSCOPE_COMMAND

// Throws if standard output cannot take it.
void print(const std::string& text);

}  // namespace parscope::cli
