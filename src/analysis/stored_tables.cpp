#include "analysis/stored_tables.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "analysis/mpi/cache/cache.hpp"
#include "analysis/overview/losses.hpp"
#include "store/model/later_names.hpp"

namespace parscope::analysis {
namespace {

using model::NameSource;
using model::RunFiles;
using table::text_in;

// More tables say what the others were made from.
constexpr const char* files_table = "(files)";
constexpr const char* size_table = "(size)";
constexpr const char* sources_table = "(name sources)";

// Nobody waits for the checksum of more.
constexpr uint64_t max_checked_bytes = 1U << 28;

constexpr const char* any_versions_seal = "summary of parscope ";

std::string seal_of_tables(WorkLimit limit) {
    return fmt::format("{}" PARSCOPE_VERSION ", sources {}, patience {}", any_versions_seal, &cache::source_hash[0],
                       limit.seconds);
}

// Root may write anywhere, but is not meant to.
bool is_own_and_writable(const format::Path& run) {
    struct stat status {};
    return stat(run.c_str(), &status) == 0 && status.st_uid == geteuid() && (status.st_mode & S_IWUSR) != 0;
}

void write_tables(const format::Path& run, WorkLimit limit, const table::NamedTables& tables) {
    const auto users_action = signal(SIGXFSZ, SIG_IGN);
    model::write_sealed(run / RunFiles::summary_name, seal_of_tables(limit), pack(tables));
    signal(SIGXFSZ, users_action);
}

table::Row row_of_source(const NameSource& source) {
    return {table::integer(source.kind), source.path, source.build_id, state_of(source)};
}

bool is_source_unchanged(const table::Row& row) {
    for (const auto kind : {NameSource::binary, NameSource::debug_file_for_lines, NameSource::debug_file_for_names})
        if (row.size() == 4 && row[0] == table::integer(kind))
            return row == row_of_source({kind, text_in(row[1]), text_in(row[2])});
    return false;
}

}  // namespace

std::optional<table::NamedTables> read_stored_tables(const format::Path& run) {
    const WorkLimit limit = WorkLimit::of_user();
    const std::optional<std::string> bytes = model::read_sealed(run / RunFiles::summary_name, seal_of_tables(limit));
    std::optional<table::NamedTables> tables = bytes ? table::unpack(*bytes) : std::nullopt;
    if (!tables) return std::nullopt;
    std::vector<table::Row>& known = (*tables)[files_table].rows;
    if (known.size() != 1 || known[0].size() != 2) return std::nullopt;
    const RunFiles files(run);
    const bool is_untouched = text_in(known[0][0]) == files.stamp();
    const std::string& checksum = text_in(known[0][1]);
    if (!is_untouched && (checksum.empty() || files.bytes() > max_checked_bytes || checksum != files.checksum()))
        return std::nullopt;
    if (!std::ranges::all_of((*tables)[sources_table].rows, is_source_unchanged)) return std::nullopt;
    known[0][0] = files.stamp();
    if (!is_untouched && is_own_and_writable(run)) write_tables(run, limit, *tables);
    return tables;
}

std::optional<table::Table> read_table_of_any_version(const format::Path& run, const RunFiles& files,
                                                      const std::string& name) {
    const std::optional<std::string> bytes =
        model::read_sealed(run / RunFiles::summary_name, any_versions_seal, model::Seal::beginning);
    std::optional<table::NamedTables> tables = bytes ? table::unpack(*bytes) : std::nullopt;
    if (!tables || !tables->contains(name) ||
        (*tables)[size_table].rows != std::vector<table::Row>{{table::integer(files.bytes())}})
        return std::nullopt;
    return std::move((*tables)[name]);
}

bool is_over_for_good(const Analysis& analysis) {
    // After that, no more silence changes what is said of a node.
    constexpr Nanoseconds given_up = 10'000'000'000;
    const Run& run = analysis.run;
    const auto is_over = [&](const model::Segment& segment) {
        return segment.has_ended || run.silence_of(segment) > given_up;
    };
    return analysis.overview.status != Status::running && std::ranges::all_of(run.segments, is_over);
}

bool can_store_tables(const Analysis& analysis) {
    return is_over_for_good(analysis) && analysis.run.range.is_all() && is_own_and_writable(analysis.run.path);
}

void store_tables(const Analysis& analysis, const RunFiles& before_loading, table::NamedTables tables) {
    const Run& run = analysis.run;
    // A file system's passing fault looks like damage.
    if (!can_store_tables(analysis) || run.damaged_files != 0 || tables::has_met_damage(run)) return;
    const std::string checksum = before_loading.bytes() <= max_checked_bytes ? before_loading.checksum() : "";
    if (RunFiles(run.path).stamp() != before_loading.stamp()) return;
    tables[files_table] = {{{"stamp"}, {"checksum"}}, {{before_loading.stamp(), checksum}}};
    tables[size_table] = {{{"bytes"}}, {{table::integer(before_loading.bytes())}}};
    table::Table& sources = tables[sources_table] = {{{"kind"}, {"path"}, {"build_id"}, {"state"}}};
    for (const NameSource& source : name_sources_of(run)) sources.rows.push_back(row_of_source(source));
    write_tables(run.path, analysis.work_limit, tables);
}

}  // namespace parscope::analysis
