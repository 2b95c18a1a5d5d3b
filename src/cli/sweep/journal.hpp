// The file `sweep.trials` in a sweep's folder, from which it resumes. Its first line says what is swept. Each other has
// a trial, a run of it that may be used, and how that ended.
#pragma once

#include "error/descriptor.hpp"
#include "store/format/folder.hpp"

namespace parscope::cli {

class SweepJournal {
public:
    struct Entry {
        std::string trial;
        std::string run;  // in the folder
        bool was_cut = false;
    };

    // It throws if the folder is another sweep's.
    static std::vector<Entry> read(const format::Path& folder, const std::string& what);

    // Makes the folder, and keeps other sweeps out of it.
    SweepJournal(const format::Path& folder, const std::string& what);

    void add(const Entry& entry);

private:
    format::Path path_;
    Descriptor file_;
};

}  // namespace parscope::cli
