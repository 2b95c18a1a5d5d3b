#include "analysis/compare/survey.hpp"

#include <fmt/core.h>
#include <pwd.h>
#include <sys/stat.h>

#include <chrono>
#include <set>

#include "analysis/compare/listing.hpp"
#include "analysis/overview/tables.hpp"
#include "analysis/parallel.hpp"
#include "analysis/stored_tables.hpp"
#include "error/error.hpp"
#include "store/format/names.hpp"

namespace parscope::compare {
namespace {

using format::Path;

constexpr const char* cache_seal = "listings of parscope " PARSCOPE_VERSION;

// A folder that may be a run.
struct Candidate {
    Path path;
    bool is_link = false;
    std::string identity;  // the same in a copy of a run, and empty for what is none
    uid_t owner = 0;
    std::optional<table::Table> listing;
    std::string fault;
    std::vector<Candidate> inner;
};

// A user's script may well be called `job`.
bool is_meant_as_run(const Path& folder) {
    const auto is_parscopes = [](const Path& file) {
        try {
            return format::FrameFile::open(file, false) != nullptr;
        } catch (const Error&) {
            return false;
        }
    };
    if (folder.extension() == format::run_extension) return true;
    if (access((folder / "job").c_str(), F_OK) != 0) return false;
    return is_parscopes(folder / "job") || std::ranges::any_of(format::node_logs(folder), is_parscopes);
}

// Hidden folders hold drafts, and links may lead in circles.
void find_inner(Candidate& folder) {
    if (folder.is_link) return;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(folder.path, error), end; !error && entry != end;
         entry.increment(error))
        if (std::error_code ignored;
            !entry->path().filename().native().starts_with('.') && entry->is_directory(ignored))
            folder.inner.push_back({entry->path(), entry->is_symlink(ignored)});
    if (error) folder.fault = fmt::format("cannot read {}: {}", folder.path.string(), error.message());
}

void examine(Candidate& folder) {
    try {
        if (const std::optional<format::JobFile> file = format::read_job(folder.path)) {
            const model::RunFiles files(folder.path);
            folder.identity = fmt::format("{} {} {}", file->job.key, file->job.started_ns, files.bytes());
            folder.listing = analysis::read_table_of_any_version(folder.path, files, listing_name);
            if (struct stat status{}; stat(folder.path.c_str(), &status) == 0) folder.owner = status.st_uid;
            return;
        }
        folder.fault = folder.path.string() + " has no file `job`";
    } catch (const std::exception& error) {
        folder.fault = error.what();
    }
    if (is_meant_as_run(folder.path)) return;
    folder.fault.clear();
    find_inner(folder);
}

// Level by level, and many at once, since a shared file system takes long to answer each.
std::vector<Candidate> runs_under(const Path& folder, std::vector<std::string>& faults) {
    std::vector<Candidate> runs;
    for (std::vector<Candidate> level = {{folder}}; !level.empty();) {
        analysis::parallel_for(level.size(), analysis::usable_cores(), [&](size_t i) { examine(level[i]); });
        for (Candidate& found : std::exchange(level, {})) {
            std::ranges::move(found.inner, std::back_inserter(level));
            if (!found.fault.empty()) faults.push_back(found.fault);
            if (!found.identity.empty()) runs.push_back(std::move(found));
        }
    }
    return runs;
}

// The listings of runs that have stored none, by their identities.
class Remembered {
public:
    explicit Remembered(Path file) : file_(std::move(file)) {
        const std::optional<std::string> bytes = file_.empty() ? std::nullopt : model::read_sealed(file_, cache_seal);
        if (bytes) earlier_ = table::unpack(*bytes).value_or(table::NamedTables());
    }

    // Only those that were asked for are kept, so that the file does not grow for ever.
    const table::Table* find(const std::string& identity) {
        if (auto entry = earlier_.extract(identity)) kept_.insert(std::move(entry));
        const auto found = kept_.find(identity);
        return found == kept_.end() ? nullptr : &found->second;
    }

    // It saves now and then, for a user who loses patience.
    void add(const std::string& identity, const table::Table& listing) {
        kept_[identity] = listing;
        has_news_ = true;
        if (std::chrono::steady_clock::now() > saved_at_ + std::chrono::seconds(10)) save();
    }

    void save() {
        if (file_.empty() || !std::exchange(has_news_, false)) return;
        std::error_code ignored;
        create_directories(file_.parent_path(), ignored);
        permissions(file_.parent_path(), std::filesystem::perms::owner_all, ignored);
        model::write_sealed(file_, cache_seal, table::pack(kept_));
        saved_at_ = std::chrono::steady_clock::now();
    }

private:
    Path file_;
    table::NamedTables earlier_;
    table::NamedTables kept_;
    bool has_news_ = false;
    std::chrono::steady_clock::time_point saved_at_ = std::chrono::steady_clock::now();
};

// Sums over what is left of a damaged run would pass for the whole job's.
table::Table analysed_listing(const Candidate& found, Remembered& remembered) {
    if (const table::Table* known = remembered.find(found.identity)) return *known;
    const model::Run run = model::load_run(found.path);
    if (run.damaged_files != 0) throw Error("it is damaged");
    const analysis::Analysis analysis(run);
    const analysis::Query query{analysis};
    table::Table listing = listing_of(query, analysis::tables::summary(query), analysis::tables::findings(query));
    if (is_over_for_good(analysis)) remembered.add(found.identity, listing);
    return listing;
}

std::string user_name(uid_t user) {
    const passwd* entry = getpwuid(user);
    return entry != nullptr ? entry->pw_name : std::to_string(user);
}

}  // namespace

Survey survey_of(const Path& folder, const Path& cache, const std::function<void(size_t)>& tell_work) {
    if (access((folder / ".").c_str(), R_OK) != 0) throw system_error("cannot list " + folder.string());
    Survey survey;
    std::vector<Candidate> found = runs_under(folder, survey.unreadable);
    Remembered remembered(cache);
    std::set<std::string> unknown;
    for (const Candidate& run : found)
        if (!run.listing && remembered.find(run.identity) == nullptr) unknown.insert(run.identity);
    tell_work(unknown.size());
    std::map<uid_t, std::string> users;
    for (Candidate& run : found) {
        if (!users.contains(run.owner)) users[run.owner] = user_name(run.owner);
        const std::string& path = run.path.native();
        try {
            table::Table listing = run.listing ? std::move(*run.listing) : analysed_listing(run, remembered);
            survey.runs.push_back(
                {path.starts_with("./") ? path.substr(2) : path, users[run.owner], std::move(listing)});
        } catch (const std::exception& error) {
            survey.unreadable.push_back(fmt::format("{}: {}", path, error.what()));
        }
    }
    remembered.save();
    std::ranges::sort(survey.unreadable);
    return survey;
}

}  // namespace parscope::compare
