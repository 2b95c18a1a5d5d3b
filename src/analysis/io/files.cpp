// The table `files`.
#include "analysis/io/tables.hpp"
#include "analysis/io/use.hpp"

namespace parscope::analysis::tables {
namespace {

using EntriesByPath = std::map<std::string, const model::Entry*>;

// Finds a ledger's entries of one subject by their paths.
class PathIndex {
public:
    explicit PathIndex(std::string_view subject) : subject_(subject) {}

    const model::Entry* find(const model::Ledger& ledger, const std::string& path) {
        const auto [known, is_new] = ledgers_.try_emplace(&ledger);
        if (is_new)
            for (const model::Entry* entry : ledger.of(subject_)) known->second[entry->text("path")] = entry;
        const auto found = known->second.find(path);
        return found == known->second.end() ? nullptr : found->second;
    }

private:
    std::string_view subject_;
    std::map<const model::Ledger*, EntriesByPath> ledgers_;
};

// At the end of the range. The kernel closes a process's files when it ends.
bool is_open(const io::Use& use, bool is_running) {
    const Nanoseconds asked = use.process.segment->range.to;
    const Nanoseconds ended = use.process.facts.ended_ns;
    return use["descriptors"] > 0 && use.kind() != "stream" && use.entry.is_current &&
           (asked == model::never ? is_running && ended == model::never : ended > asked);
}

Value position_in(const io::Use& use, PathIndex& positions) {
    if (use.kind() != "file") return {};
    if (use["offset"] > 1) return integer(use["offset"] - 2);
    const model::Entry* found = positions.find(use.process.ledger, use.path());
    return found != nullptr ? integer((*found)["position"]) : Value();
}

// The probe settles a thread's when that ends, and until then the collector has a lower bound.
std::pair<double, double> unseen_bytes(const Process& process) {
    std::map<std::optional<uint32_t>, std::pair<double, double>> settled;
    for (const model::Entry* entry : process.ledger.of("file-traffic")) {
        settled[entry->thread].first += (*entry)["unseen_read"];
        settled[entry->thread].second += (*entry)["unseen_written"];
    }
    for (const model::Entry* entry : process.ledger.of("file-unseen")) {
        auto& [read, written] = settled[entry->thread];
        read = std::max(read, (*entry)["unseen_read"]);
        written = std::max(written, (*entry)["unseen_written"]);
    }
    std::pair<double, double> all;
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
    PathIndex sizes("file-size");
    PathIndex positions("file-position");
    io::RankLists writers(query.by);
    io::RankLists holders(query.by);
    for (const io::Use& use : io::uses_of(query)) {
        const table::Where where = query.where(use.process);
        const bool stands_open = is_open(use, is_running);
        const model::Entry* size = sizes.find(use.process.segment->ledger, use.name());
        const auto known = [&](const char* figure, const char* if_set) {
            return size != nullptr && (*size)[if_set] != 0 ? integer((*size)[figure]) : Value();
        };
        Row row = {use.name(), use.kind()};
        io::add_use(row, use);
        row.insert(row.end(),
                   {known("size_bytes", "exists"), stands_open, stands_open ? position_in(use, positions) : Value(),
                    known("stripes", "stripes"), known("stripe_bytes", "stripes"),
                    use.disk != nullptr ? Value(use.disk->text("mount")) : Value()});
        grouping.add(where, std::move(row));
        if (use["writes"] > 0) writers.add(where, use.name());
        if (stands_open) holders.add(where, use.name());
    }
    bool has_unseen = false;
    for (const Process* process : query.processes()) {
        const auto [read, written] = unseen_bytes(*process);
        if (read + written == 0) continue;
        Row row = {"(unseen)", "unseen"};
        row.resize(shape.columns.size());
        row[shape.position("read_bytes")] = integer(read);
        row[shape.position("written_bytes")] = integer(written);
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

const DeclaredTable files_table({.name = "files",
                                 .description = "Calls, bytes and time for each file",
                                 .make = files,
                                 .takes_by = true,
                                 .on_page = {Page::files}});

}  // namespace parscope::analysis::tables
