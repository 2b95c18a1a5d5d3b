#include "launch/run_folder.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <csignal>
#include <random>

#include "error/error.hpp"

namespace parscope::launch {
namespace {

using format::Path;

// The folder appears with its `job` file in it, and renaming never replaces one that holds anything.
bool claim(const Path& folder, const format::Job& job) {
    struct stat status {};
    if (lstat(folder.c_str(), &status) == 0) return belongs_to(folder, job);
    const Path draft = folder.parent_path() / fmt::format(".parscope-{:08x}", std::random_device()());
    const auto users_action = signal(SIGXFSZ, SIG_IGN);
    const bool is_made = mkdir(draft.c_str(), 0777) == 0 && format::write_job(draft, {job}) &&
                         rename(draft.c_str(), folder.c_str()) == 0;
    const int cause = errno;
    signal(SIGXFSZ, users_action);
    if (is_made) return true;
    std::error_code ignored;
    remove_all(draft, ignored);
    if (cause == EEXIST || cause == ENOTEMPTY) return belongs_to(folder, job);
    errno = cause;
    throw system_error("cannot create the run folder " + folder.string(), "Name another with -o.");
}

}  // namespace

bool belongs_to(const Path& folder, const format::Job& job) {
    try {
        const std::optional<format::JobFile> file = format::read_job(folder);
        return file && file->job.key == job.key;
    } catch (const Error&) {
        return false;
    }
}

Path claim_run_folder(const Path& wanted, const std::string& program, const format::Job& job) {
    if (!wanted.empty()) {
        Path folder = wanted.has_filename() ? wanted : wanted.parent_path();
        if (claim(folder, job)) return folder;
        throw Error(fmt::format("{} already exists, and parscope never overwrites a run", folder.string()),
                    "Name another folder with -o, or remove this one.");
    }
    constexpr size_t longest_name = 200;
    std::string name = Path(program).filename().string().substr(0, longest_name);
    name.erase(0, name.find_first_not_of(".-"));  // which would hide it, or make it an option
    if (name.empty()) name = "run";
    for (int number = 1;; number++) {
        Path folder = number == 1 ? name + ".parscope" : fmt::format("{}.{}.parscope", name, number);
        if (claim(folder, job)) return folder;
    }
}

}  // namespace parscope::launch
