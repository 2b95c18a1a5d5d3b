#include "cli/sweep/journal.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include <fstream>
#include <sstream>

#include "error/error.hpp"
#include "store/format/rights.hpp"

namespace parscope::cli {
namespace {

constexpr const char* journal_name = "sweep.trials";

}  // namespace

std::vector<SweepJournal::Entry> SweepJournal::read(const format::Path& folder, const std::string& what) {
    std::ifstream file(folder / journal_name);
    std::string line;
    if (!getline(file, line)) {
        for (const char* name : {"job", "sweep.csv", "sweep.html"})
            if (std::error_code error; exists(folder / name, error))
                throw Error(fmt::format("{} exists, and is no sweep's", (folder / name).string()),
                            "Name another folder with -o.");
        return {};
    }
    if (line != what)
        throw Error(fmt::format("{} holds another sweep: {}", folder.string(), line),
                    "Repeat that command to resume it, or name another folder with -o.");
    std::vector<Entry> entries;
    while (getline(file, line)) {
        Entry entry;
        std::string ending;
        std::istringstream(line) >> entry.trial >> entry.run >> ending;
        entry.was_cut = ending == "cut";
        if (entry.was_cut || ending == "finished") entries.push_back(entry);
    }
    return entries;
}

SweepJournal::SweepJournal(const format::Path& folder, const std::string& what) : path_(folder / journal_name) {
    std::error_code error;
    create_directories(folder, error);
    if (error) throw Error(fmt::format("cannot make the folder {}: {}", folder.string(), error.message()));
    file_ = Descriptor(open(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, format::run_file_mode));
    if (!file_) throw system_error("cannot write " + path_.string());
    // Some file systems have no locks.
    if (flock(*file_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        throw Error(fmt::format("another sweep is running in {}", folder.string()));
    if (lseek(*file_, 0, SEEK_END) == 0 && !write_all(*file_, what + '\n'))
        throw system_error("cannot write " + path_.string());
}

void SweepJournal::add(const Entry& entry) {
    if (!write_all(*file_, fmt::format("{} {} {}\n", entry.trial, entry.run, entry.was_cut ? "cut" : "finished")))
        throw system_error("cannot write " + path_.string());
}

}  // namespace parscope::cli
