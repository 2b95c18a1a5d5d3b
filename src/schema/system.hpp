// The record types of the machine, its software and its settings, and of what processes use of it.
#pragma once

#include "schema/record.hpp"

namespace parscope::schema {

// clang-format off
PARSCOPE_RECORD(Usage, "usage", of_process | with_history, "What the kernel counts for a process.",
    (), (),
    ((Moment, read, "When it was asked"),
     (Duration, user, "CPU time in the program"),
     (Duration, system, "CPU time in the kernel"),
     (Count, minor_faults, "Page faults that needed no disk"),
     (Count, major_faults, "Those that did"),
     (Count, voluntary_switches, "How often a thread blocked"),
     (Count, forced_switches, "How often one lost its CPU"),
     (Count, disk_read_bytes, "From storage"),
     (Count, disk_written_bytes, "To storage"),
     (Count, tcp_sent_bytes, "At least"),
     (Level, resident, "Bytes in memory"),
     (Level, peak_resident, "The most so far"),
     (Level, peak_address_space, "The most that was mapped"),
     (Level, peak_data, "The most of that which was data"),
     (Level, swapped, "Bytes in swap"),
     (Level, library_code, "Bytes of libraries' code"),
     (Moment, node_peak, "When the node's processes together held most, of the times at which this one ran"),
     (Level, resident_at_node_peak, "What this one held then")));

PARSCOPE_RECORD(Exit, "exit", of_process, "The kernel's account of a process as it exits.",
    (), ((cpus, "Where its main thread may run")),
    ((Level, minor_faults, "As in `usage`, for its whole life"),
     (Level, major_faults, "Likewise"),
     (Level, voluntary_switches, "Likewise"),
     (Level, forced_switches, "Likewise"),
     (Level, disk_read_bytes, "Likewise"),
     (Level, disk_written_bytes, "Likewise"),
     (Level, resident, "Bytes in memory then"),
     (Level, address_space, "Bytes mapped then")));

PARSCOPE_RECORD(Limits, "limits", of_process, "A process's resource limits, as `ulimit` has them.",
    (), (),
    ((Limit, stack, "Bytes"),
     (Limit, locked_memory, "Bytes"),
     (Limit, address_space, "Bytes"),
     (Limit, data, "Bytes"),
     (Limit, open_files, "Descriptors"),
     (Limit, processes, "Of its user"),
     (Limit, file_size, "Bytes"),
     (Limit, core_size, "Bytes"),
     (Limit, cpu_seconds, "CPU time")));

PARSCOPE_RECORD(Loaded, "loaded", of_process, "Files that a program began with. There may be several series.",
    (), ((paths, "One a line")),
    ((Flag, has_program, "The first path is the program's")));

PARSCOPE_RECORD(LoadedLater, "loaded_later", of_process, "Libraries that it has opened since.",
    (), ((paths, "One a line")), ());

PARSCOPE_RECORD(Setting, "setting", of_process | of_node, "A variable of the environment, or a setting of the kernel.",
    (),
    ((name, "Its name"),
     (value, "Its value, with secrets masked"),
     (default_, "What holds without it"),
     (source, "Where it is set")),
    ());

PARSCOPE_RECORD(Software, "software", of_node, "A piece of software.",
    (),
    ((kind, "`system`, `kernel`, `libc`, `file` or `compiler`"),
     (name, "For a file, its path without links"),
     (version, "As it names itself"),
     (details, "Such as a compiler's flags"),
     (path, "The binary that a file or a compiler is of")),
    ());

PARSCOPE_RECORD(Hardware, "hardware", of_node, "Some equal parts of the node, such as its caches of one level.",
    (),
    ((kind, "What they are"),
     (name, "As the kernel names them"),
     (model, "As their maker does"),
     (cpus, "Those that they serve"),
     (variant, "For a cache its size, since caches may differ only in that")),
    ((Level, count, "How many"),
     (LevelIfKnown, size, "Of one, in bytes"),
     (Index, numa_node, "The nearest"),
     (LevelIfKnown, megabits, "A link's speed, a second")));

PARSCOPE_RECORD(Cpu, "cpu", of_node, "One hardware thread.",
    (), ((name, "Such as `CPU 3`")),
    ((Level, number, "The kernel's"),
     (Index, core, "Its core's number"),
     (Index, package, "Its socket's"),
     (Index, numa_node, "The nearest"),
     (LevelIfKnown, mhz, "Its frequency"),
     (LevelIfKnown, most_mhz, "The highest that it may have")));

PARSCOPE_RECORD(NetworkTraffic, "network_traffic", of_node | with_history,
    "The bytes through the node's network devices.",
    (), (),
    ((Moment, read, "When they were asked"),
     (Count, sent_bytes, "Out"),
     (Count, received_bytes, "In")));
// clang-format on

}  // namespace parscope::schema
