// The tables `mpi-io` and `hints`.
#include <set>
#include <sstream>

#include "analysis/io/tables.hpp"
#include "analysis/io/use.hpp"

namespace parscope::analysis::tables {
namespace {

std::string why_no_mpi_io(const Run& run) {
    const bool has_calls =
        std::ranges::any_of(run.code.sites, [](const format::Site& site) { return site.role == schema::Role::file; });
    return has_calls ? "This run does not split these ranks' MPI-IO time. The table `mpi` has its MPI-IO calls."
                     : "The program made no MPI-IO calls.";
}

// The files that the calls of each MPI-IO function moved data in, as far as the process's log shows.
void add_logged_paths(const Process& process, std::map<std::string, std::set<std::string>>& paths) {
    using FileRow = model::Row<schema::File>;
    for (const auto& [number, thread] : process.threads) {
        std::map<const FileRow*, Nanoseconds>
            last_used;  // since the call before. Spans come in the order of their ends
        model::for_each_span(
            process, thread, process.segment->range, [&](const model::Series& series, const format::Span& span) {
                const auto kind = static_cast<schema::File::Span>(span.kind);
                if (const FileRow* file = series.as<schema::File>(); file != nullptr && file->kind == "file") {
                    if (kind == schema::File::Span::read || kind == schema::File::Span::write)
                        last_used[file] = span.end;
                } else if (const auto* calls = series.as<schema::MpiIo>()) {
                    for (const auto& [inner, end] : std::exchange(last_used, {}))
                        if (end > span.start) paths[calls->function].insert(inner->path);
                }
            });
    }
}

// Its one member, or what all begin with and "*".
std::string path_pattern(const std::set<std::string>& paths) {
    const std::string &first = *paths.begin(), &last = *paths.rbegin();
    const auto common = std::mismatch(first.begin(), first.end(), last.begin(), last.end()).first;
    return paths.size() == 1 ? first : std::string(first.begin(), common) + '*';
}

// The summary has no use for these, which take a pass over the log.
Table mpi_io_with_paths(const Query& query) {
    Table result = mpi_io(query);
    std::map<std::string, std::set<std::string>> paths;
    for (const Process* process : query.processes())
        if (std::ranges::any_of(process->metrics<schema::MpiIo>().listed(),
                                [](const auto* calls) { return calls->read_bytes + calls->written_bytes > 0; }))
            add_logged_paths(*process, paths);
    std::map<std::string, std::string> mounts;
    if (!paths.empty())
        for (const io::Use& use : io::uses_of(query))
            if (use.disk != nullptr) mounts[use.file.path] = use.disk->mount;
    const auto paths_of = [&](const Row& row) -> auto& {
        return paths[table::text_in(row[result.position("function")])];
    };
    result.derive({"path"},
                  [&](const Row& row) { return paths_of(row).empty() ? Value() : path_pattern(paths_of(row)); });
    result.derive({"mount"}, [&](const Row& row) {
        std::set<std::string> used;
        for (const std::string& path : paths_of(row)) used.insert(mounts[path]);
        return used.size() == 1 ? text_or_null(*used.begin()) : Value();
    });
    return result;
}

}  // namespace

Table mpi_io(const Query& query) {
    table::Grouping grouping = query.grouping({{"function"},
                                               count_column("calls"),
                                               time_column("time_s"),
                                               time_column("file_system_s", "estimated"),
                                               time_column("wait_s", "estimated"),
                                               time_column("exchange_s", "estimated"),
                                               bytes_column("data_bytes"),
                                               bytes_column("read_bytes"),
                                               bytes_column("written_bytes"),
                                               hidden(time_column("own_files_s")),
                                               flag_column("estimated"),
                                               flag_column("unsplit")});
    io::RankLists writers(query.by);
    io::RankLists readers(query.by);
    for (const FileSplit& split : query.analysis.waiting().file_calls) {
        const auto& calls = *split.calls;
        const bool is_idle = calls.calls.value_or(0) + calls.read_bytes + calls.written_bytes == 0 && split.time == 0;
        if (is_idle || !query.includes(*split.process)) continue;
        const table::Where where = query.where(*split.process, calls.thread);
        grouping.add(where, {calls.function, integer_or_null(calls.calls), split.time / 1e9, split.file_system() / 1e9,
                             split.wait / 1e9, split.exchange() / 1e9, calls.data_bytes.value_or(0), calls.read_bytes,
                             calls.written_bytes, split.own_files / 1e9, split.is_estimated, !split.is_known});
        if (calls.written_bytes > 0) writers.add(where, calls.function);
        if (calls.read_bytes > 0) readers.add(where, calls.function);
    }
    Table result = grouping.finish({{"time_s", true}});
    for (Row& row : result.rows)
        if (number_in(row[result.position("unsplit")]) != 0)
            for (const char* part : {"file_system_s", "wait_s", "exchange_s"}) row[result.position(part)] = null;
    if (is_among(schema::Probe::io, query.run().job.without))
        for (Row& row : result.rows)
            for (const char* part :
                 {"file_system_s", "wait_s", "exchange_s", "read_bytes", "written_bytes", "own_files_s"})
                row[result.position(part)] = null;
    writers.derive(result, {"writers"}, "function");
    readers.derive(result, {"readers"}, "function");
    result.columns[result.position("data_bytes")].note =
        "`data_bytes` is what the program handed over, and the next two are what reached the file system.";
    if (result.rows.empty()) result.note = why_no_mpi_io(query.run());
    return result;
}

Table hints(const Query& query) {
    std::map<std::pair<const Process*, std::string>, const model::Row<schema::Hints>*> latest;
    for (const Process* process : query.processes()) {
        for (const auto& noted : process->metrics<schema::Hints>()) {
            const auto*& known = latest[{process, noted.path}];
            if (known == nullptr || noted.noted >= known->noted) known = &noted;
        }
    }
    std::set<Row> rows;
    for (const auto& [file, noted] : latest) {
        std::istringstream lines(noted->hints);
        for (std::string name, value; std::getline(lines, name, '\t') && std::getline(lines, value);)
            rows.insert({file.second, name, value});
    }
    return {.columns = {{"path"}, {"name"}, {"value"}},
            .rows = {rows.begin(), rows.end()},
            .order = {{"path"}, {"name"}},
            .note = !rows.empty()    ? ""
                    : latest.empty() ? why_no_mpi_io(query.run())
                                     : "This MPI reports no hints, and the program set none."};
}

constexpr table::TableMeaning about_mpi_io{
    .rows =
        "A row for each MPI-IO function. What is read or written later for a non-blocking call has a row for the "
        "function that did it, such as `MPI_Wait`, with only its time in files.",
    .columns = {
        {"function", "text", "The MPI function."},
        {"calls", "count", "Its calls. It is null for a function that only finished another's work."},
        {"time_s", "seconds",
         "The time in them: `file_system_s` + `wait_s` + `exchange_s`. A call in progress counts as far as it has "
         "come."},
        {"file_system_s", "seconds",
         "The time in which the rank is in a file call, or is in a collective call while another member is in one."},
        {"own_files_s", "seconds", "The part of that in the rank's own file calls."},
        {"wait_s", "seconds",
         "The wait state, until the last rank enters. The table `waits` names its work. If that rank is still in a "
         "file call of an earlier collective call, the time is `file_system_s` instead."},
        {"exchange_s", "seconds", "The rest, in which data and offsets move between ranks, or are copied."},
        {"data_bytes", "bytes", "The bytes that the program handed over or asked for."},
        {"read_bytes", "bytes", "The bytes that were read from the file system."},
        {"written_bytes", "bytes", "The bytes that were written to it."},
        {"readers", "text", "The ranks that read them."},
        {"writers", "text", "The ranks that wrote them: in a collective call, the aggregators."},
        {"path", "text", "The file of the logged calls, or what several begin with and `*`."},
        {"mount", "text", "Its file system."},
        {"estimated", "flag",
         "The split is scaled from a part of the calls: after a file's first 4,096 collective calls, or once the "
         "budget is spent."},
        {"unsplit", "flag", "A member was not measured, so the three parts are null."}}};

constexpr table::TableMeaning about_hints{
    .rows =
        "A row for each hint of each file, from `MPI_File_get_info`, for up to 200 files. ROMIO reports all hints in "
        "effect, and OMPIO only those that the program set.",
    .columns = {{"path", "text", "The file."},
                {"name", "text", "The hint, such as `cb_nodes`."},
                {"value", "text",
                 "Its value. That of a hint that parscope does not know is `?`, since it might be a secret."}}};

const DeclaredTable mpi_io_table({.name = "mpi-io",
                                  .description = "MPI-IO calls, split into file system, waiting and exchange",
                                  .about = about_mpi_io,
                                  .make = mpi_io_with_paths,
                                  .basis = Basis::waiting,
                                  .takes_by = true,
                                  .on_page = {.page = Page::files, .totals = "time_s,file_system_s,wait_s,exchange_s"},
                                  .probe = schema::Probe::mpi});

const DeclaredTable hints_table({.name = "hints",
                                 .description = "The MPI-IO hints in effect for each file",
                                 .about = about_hints,
                                 .make = hints,
                                 .on_page = {Page::files},
                                 .probe = schema::Probe::mpi});

}  // namespace parscope::analysis::tables
