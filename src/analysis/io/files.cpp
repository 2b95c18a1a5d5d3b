// The table `files`.
#include "analysis/io/tables.hpp"
#include "analysis/io/use.hpp"

namespace parscope::analysis::tables {
namespace {

// Finds the rows of one type by their paths.
template <class Record>
class PathIndex {
public:
    const model::Row<Record>* find(const model::MetricStore& store, const std::string& path) {
        const auto [known, is_new] = stores_.try_emplace(&store);
        if (is_new)
            for (const auto& row : store.metrics<Record>()) known->second[row.path] = &row;
        const auto found = known->second.find(path);
        return found == known->second.end() ? nullptr : found->second;
    }

private:
    std::map<const model::MetricStore*, std::map<std::string, const model::Row<Record>*>> stores_;
};

// At the end of the range. The kernel closes a process's files when it ends.
bool is_open(const io::Use& use, bool is_running) {
    const Nanoseconds asked = use.process.segment->range.to;
    const Nanoseconds ended = use.process.facts.ended_ns;
    return use.file.descriptors > 0 && use.file.kind != "stream" && use.file.is_current &&
           (asked == model::never ? is_running && ended == model::never : ended > asked);
}

Value position_in(const io::Use& use, PathIndex<schema::FilePosition>& positions) {
    if (use.file.kind != "file") return {};
    if (const auto offset = schema::unpack_offset(use.file.offset)) return *offset;
    const auto* found = positions.find(use.process, use.file.path);
    return found != nullptr ? found->position : Value();
}

// The probe settles a thread's when that ends, and until then the collector has a lower bound.
std::pair<int64_t, int64_t> unseen_bytes(const Process& process) {
    std::map<std::optional<uint32_t>, std::pair<int64_t, int64_t>> settled;
    for (const auto& traffic : process.metrics<schema::FileTraffic>()) {
        settled[traffic.thread].first += traffic.unseen_read;
        settled[traffic.thread].second += traffic.unseen_written;
    }
    for (const auto& bound : process.metrics<schema::UnseenTraffic>()) {
        auto& [read, written] = settled[bound.thread];
        read = std::max(read, bound.unseen_read);
        written = std::max(written, bound.unseen_written);
    }
    std::pair<int64_t, int64_t> all;
    for (const auto& [thread, bytes] : settled) all = {all.first + bytes.first, all.second + bytes.second};
    return all;
}

}  // namespace

Table files(const Query& query) {
    const bool is_running = query.analysis.overview.status == Status::running;
    Table shape{.columns = {{"path"}, hidden({"kind"})}};
    for (const Column& column : io::use_columns()) shape.columns.push_back(column);
    shape.columns.insert(shape.columns.end(),
                         {greatest_column("size_bytes", Unit::bytes), greatest_column("is_open", Unit::flag),
                          greatest_column("position_bytes", Unit::bytes), greatest_column("stripes", Unit::count),
                          greatest_column("stripe_bytes", Unit::bytes), hidden(prose_column("mount"))});
    table::Grouping grouping = query.grouping(shape.columns);
    PathIndex<schema::FileSize> sizes;
    PathIndex<schema::FilePosition> positions;
    io::RankLists writers(query.by);
    io::RankLists holders(query.by);
    for (const io::Use& use : io::uses_of(query)) {
        const table::Where where = query.where(use.process);
        const bool stands_open = is_open(use, is_running);
        const auto* size = sizes.find(*use.process.segment, use.name());
        const bool is_striped = size != nullptr && size->stripes;
        Row row = {use.name(), use.file.kind};
        io::add_use(row, use);
        row.insert(row.end(),
                   {size != nullptr && size->exists ? size->size_bytes : Value(), stands_open,
                    stands_open ? position_in(use, positions) : Value(), is_striped ? *size->stripes : Value(),
                    is_striped ? integer_or_null(size->stripe_bytes) : Value(),
                    use.disk != nullptr ? Value(use.disk->mount) : Value()});
        grouping.add(where, std::move(row));
        if (use.file.writes > 0) writers.add(where, use.name());
        if (stands_open) holders.add(where, use.name());
    }
    bool has_unseen = false;
    for (const Process* process : query.processes()) {
        const auto [read, written] = unseen_bytes(*process);
        if (read + written == 0) continue;
        Row row = {"(unseen)", "unseen"};
        row.resize(shape.columns.size());
        row[shape.position("estimated")] = false;
        row[shape.position("read_bytes")] = read;
        row[shape.position("written_bytes")] = written;
        grouping.add(query.where(*process), std::move(row));
        has_unseen = true;
    }
    Table result = grouping.finish({{"time_s", true}, {"path"}});
    io::add_rates(result);
    writers.derive(result, hidden({"writers"}), "path");
    holders.derive(result, {.name = "open_in_ranks", .is_shown = is_running}, "path");
    for (const char* name : {"is_open", "position_bytes"}) result.columns[result.position(name)].is_shown = is_running;
    result.note = result.rows.empty() ? io::why_no_files(query)
                  : has_unseen ? "(unseen) is what the kernel counted and parscope did not see: the loader's reads, "
                                 "and direct system calls."
                               : "";
    return result;
}

constexpr table::TableMeaning about_files{
    .rows =
        "A row for each file, with the calls of all threads. The summary's `io_s` has only those of the threads that "
        "stand for the ranks. Sockets, mapped files, `io_uring` and Linux's own AIO are in no row.",
    .columns = {{"path", "text",
                 "The file as it was opened or first used, with links resolved. Some rows are not one file.\n"
                 "`/folder/*`: a process's files after its first 1,000, and lookups of paths that it has not opened. A "
                 "file that reaches 1 MiB or 10,000 calls between opening and closing gets its own row after all, up "
                 "to 1,000 more. After 400 folders, those above them stand in.\n"
                 "`(pipes)`, `(terminals)`: these have bytes and no times, since their time is spent waiting for "
                 "someone else.\n"
                 "`(MPI's own files)`, `/proc/*`, `/sys/*`: the sum of that group of files.\n"
                 "`(unseen)`: bytes that the kernel counted and parscope did not, from the loader's reads, direct "
                 "system calls and libraries' constructors."},
                {"kind", "text",
                 "`file` for one file. The other rows have a kind such as `folder`, `stream`, `system` or `unseen`."},
                {"mount", "text", "The file system that it lies in."},
                {"size_bytes", "bytes", "Its size when it was last looked at. It is null once the file is gone."},
                {"is_open", "flag", "It is open now, or at `--to`."},
                {"open_in_ranks", "text", "The ranks that have it open."},
                {"position_bytes", "bytes", "How far into it they have come."},
                {"writers", "text", "The ranks that wrote to it."},
                {"stripes", "count",
                 "On Lustre, its stripe count. Of a progressive layout it is that of the widest part in use."},
                {"stripe_bytes", "bytes", "On Lustre, its stripe size."}},
    .shared = io::use_meanings};

const DeclaredTable files_table({.name = "files",
                                 .description = "Calls, bytes and time for each file",
                                 .about = about_files,
                                 .make = files,
                                 .takes_by = true,
                                 .on_page = {Page::files},
                                 .probe = schema::Probe::io});

}  // namespace parscope::analysis::tables
