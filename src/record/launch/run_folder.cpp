#include "record/launch/run_folder.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/stat.h>

#include <cstring>
#include <random>

#include "error/error.hpp"
#include "record/channel/launcher.hpp"
#include "record/collector/kernel_text.hpp"
#include "record/launch/environment.hpp"
#include "record/launch/stalls.hpp"
#include "store/format/names.hpp"
#include "store/format/rights.hpp"

namespace parscope::launch {
namespace {

using format::Path;

bool is_taken(const Path& folder) {
    struct stat status {};
    return lstat(folder.c_str(), &status) == 0;
}

// The folder appears with its `job` file in it, and renaming never replaces one that holds anything. False if another
// has the name.
bool make_run(const Path& folder, const format::Job& job) {
    if (is_taken(folder)) return false;
    const Path draft = folder.parent_path() / fmt::format(".parscope-{:08x}", std::random_device()());
    const bool is_made = mkdir(draft.c_str(), format::run_folder_mode) == 0 && format::write_job(draft, {job}) &&
                         rename(draft.c_str(), folder.c_str()) == 0;
    const int cause = errno;
    if (is_made) return true;
    std::error_code ignored;
    remove_all(draft, ignored);
    if (cause == EEXIST || cause == ENOTEMPTY) return false;
    errno = cause;
    const Error error = system_error("cannot create the run folder " + folder.string(), "Name another with -o.");
    if (cause == ENOSPC || cause == EDQUOT || cause == EIO || cause == ESTALE)
        throw Unmeasurable(error.what(), error.remedy());
    throw Error(error);
}

// A job that is started again would otherwise fail on the run of its first start.
bool has_one_name(const RunName& name) { return name.is_exact && !channel::is_requeued(); }

Path numbered(const RunName& name, int number) {
    if (!name.is_exact) return format::numbered_run(name.path, number);
    if (number == 1) return name.path;
    const bool has_extension = name.path.extension() == format::run_extension;
    return has_extension ? format::numbered_run(Path(name.path).replace_extension(), number)
                         : Path(fmt::format("{}.{}", name.path.string(), number));
}

// The first folder from that number on that `claim` takes.
Path claim_from(int number, const RunName& name, const std::function<bool(const Path&)>& claim) {
    std::error_code ignored;
    if (!name.is_exact) create_directories(name.path.parent_path(), ignored);
    for (; !claim(numbered(name, number)); number++)
        if (has_one_name(name))
            throw Error(fmt::format("{} already exists, and parscope never overwrites a run", name.path.string()),
                        "Name another folder with -o, or remove this one.");
    return numbered(name, number);
}

std::optional<format::Job> job_in(const Path& folder) {
    try {
        const std::optional<format::JobFile> file = format::read_job(folder);
        return file ? std::optional(file->job) : std::nullopt;
    } catch (const Error&) {
        return std::nullopt;
    }
}

// Where a launch has several programs, another may have given the run its name.
std::vector<Path> runs_of_any_program(const RunName& name) {
    const Path folder = name.path.parent_path();
    std::vector<Path> runs;
    collector::for_each_in(folder.empty() ? "." : folder, [&](const Path& entry) {
        if (entry.extension() == format::run_extension && entry.filename().string().starts_with(name.label))
            runs.push_back(folder / entry.filename());
    });
    return runs;
}

// The others give rank 0 a moment, since thousands of drafts at once would burden the file system.
Path share(const RunName& name, format::Job& job, const Admission& admits) {
    constexpr int max_pause_ms = 128;
    const auto enter = [&](const Path& folder, bool may_guess) {
        const std::optional<format::Job> its_job = job_in(folder);
        if (!its_job || !admits(folder, *its_job, may_guess)) return false;
        std::tie(job.key, job.started_ns) = std::tie(its_job->key, its_job->started_ns);
        return true;
    };
    const bool is_first = channel::launcher_rank() <= 0;
    int number = 1;
    for (int pause_ms = 1; !has_one_name(name) || !is_taken(name.path); pause_ms *= 2) {
        for (; !has_one_name(name) && is_taken(numbered(name, number)); number++)
            if (enter(numbered(name, number), false)) return numbered(name, number);
        if (is_first || pause_ms > max_pause_ms) break;
        poll(nullptr, 0, pause_ms);
    }
    const std::vector<Path> others = name.is_exact ? std::vector<Path>() : runs_of_any_program(name);
    for (const bool may_guess : {false, true})
        for (const Path& run : others)
            if (enter(run, may_guess)) return run;
    return claim_from(name.is_exact ? 1 : number, name, [&](const Path& folder) {
        const bool is_made = make_run(folder, job);
        return enter(folder, true) || (is_made && !job_in(folder));
    });
}

// As squeue shows it.
std::string batch_job_label() {
    const std::string task = value_of("SLURM_ARRAY_TASK_ID");
    if (!task.empty()) return Path(value_of("SLURM_ARRAY_JOB_ID") + '_' + task).filename();
    return channel::batch_job() != nullptr ? Path(channel::batch_job()).filename() : Path();
}

}  // namespace

bool belongs_to(const Path& folder, const format::Job& job) {
    const std::optional<format::Job> its_job = job_in(folder);
    return its_job && its_job->key == job.key;
}

RunName name_for(const Path& wanted, const std::string& program, bool is_rank) {
    if (!wanted.empty()) return {.path = wanted.has_filename() ? wanted : wanted.parent_path(), .is_exact = true};
    const std::string name = format::run_name_from(Path(program).filename(), "run");
    const Path folder = value_of(format::runs_variable);
    std::string label = folder.empty() ? "" : batch_job_label();
    if (!label.empty() && is_rank && channel::slurm_step() != nullptr)
        label += '.' + std::string(channel::slurm_step());
    if (!label.empty()) label += '-';
    return {.path = folder / (label + name), .label = label};
}

RunName batch_job_name(const Path& folder) {
    const std::string label = batch_job_label();
    return {.path = folder / label, .label = label + '.'};
}

Path claim_run_folder(const RunName& name, const format::Job& job) {
    return unless_stalled(name.path, [=] {
        return claim_from(1, name, [&](const Path& folder) { return make_run(folder, job); }).string();
    });
}

Path share_run_folder(const RunName& name, format::Job& job, const Admission& admits) {
    const auto shared = std::make_shared<format::Job>(job);
    Path run = unless_stalled(name.path, [=] { return share(name, *shared, admits).string(); });
    job = *shared;
    return run;
}

void tell_removed(const Path& run) {
    fputs(fmt::format("parscope: {} was removed or replaced while the job ran\n", run.string()).c_str(), stderr);
}

void tell_if_unwritten(const Path& run, int own_error) {
    int error = format::write_error_in(run);
    // Where no file can be made, the collectors cannot even say so.
    if (const Path trial = run / ".trial"; error == 0 && format::node_logs(run).empty()) {
        error = format::replace_file(trial, format::file_header()) ? 0 : errno;
        unlink(trial.c_str());
    }
    if (error == 0) error = own_error;
    if (error != 0)
        fputs(fmt::format("parscope: cannot write into {}: {}\n", run.string(), strerror(error)).c_str(), stderr);
}

}  // namespace parscope::launch
