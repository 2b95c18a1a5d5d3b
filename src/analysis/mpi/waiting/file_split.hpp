// Splits the time of MPI-IO calls into the file system, waiting for the last rank to enter, and exchange, by the
// definitions in docs/files.md.
#pragma once

#include "analysis/mpi/waiting/tracks.hpp"
#include "schema/io.hpp"

namespace parscope::analysis {

// The calls of one site and thread, as far as they lie in the range. Times are nanoseconds.
struct FileSplit {
    const Process* process = nullptr;
    const model::Row<schema::MpiIo>* calls = nullptr;
    double time = 0;
    double own_files = 0;
    double others_files = 0;
    double wait = 0;
    bool is_known = true;  // else none was logged together with all its partners
    bool is_estimated = false;

    double file_system() const { return own_files + others_files; }
    double exchange() const { return std::max(time - file_system() - wait, 0.0); }
};

// `shifts` are by node. Without `reads_spans`, no collective call's split is known.
std::vector<FileSplit> split_file_calls(const Run& run, const std::vector<Shift>& shifts, bool reads_spans);

// The waiting in one collective call.
struct FileWait {
    Range call;  // on the common clock
    Nanoseconds wait = 0;
};

// Each process's are in the order of their starts.
using FileWaits = std::map<const Process*, std::vector<FileWait>>;

FileWaits file_waits_of(const Run& run, const std::vector<Shift>& shifts);

// Of the call that is under way at that time. Nothing if it was not logged with all its partners.
std::optional<Nanoseconds> wait_at(const FileWaits& waits, const Process& process, Nanoseconds time);

}  // namespace parscope::analysis
