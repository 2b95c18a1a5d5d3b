#include "analysis/io/use.hpp"

#include <cmath>

namespace parscope::analysis::io {

using namespace tables;

namespace {

using Disk = model::Row<schema::Disk>;

const Disk* disk_of(const Use& use, const std::vector<const Disk*>& disks) {
    const Disk* found = nullptr;
    if (!use.is_on_disk() || use.file.path.empty()) return nullptr;
    const std::string path = use.file.path + '/';
    for (const Disk* disk : disks) {
        const std::string& mount = disk->mount;
        const bool holds = mount == "/" || (path.starts_with(mount) && path[mount.size()] == '/');
        if (holds && (found == nullptr || mount.size() > found->mount.size())) found = disk;
    }
    return found;
}

}  // namespace

std::string Use::name() const {
    if (file.kind == "folder" && file.path.empty()) return "(other files)";
    return file.kind == "folder" || file.kind == "system" ? file.path + "/*" : file.path;
}

std::vector<Use> uses_of(const Query& query) {
    std::vector<Use> uses;
    std::map<const model::Segment*, std::vector<const Disk*>> disks;
    for (const model::Segment& segment : query.run().segments)
        disks[&segment] = segment.metrics<schema::Disk>().listed();
    for (const Process* process : query.processes()) {
        for (const auto& file : process->metrics<schema::File>()) {
            Use use{*process, file};
            use.disk = disk_of(use, disks[process->segment]);
            const bool is_used = file.opens + file.reads + file.writes + use.time() > 0 || file.descriptors > 0;
            if (use.bytes() > 0 || (file.kind != "stream" && is_used)) uses.push_back(use);
        }
    }
    return uses;
}

std::vector<Column> use_columns() {
    return {count_column("opens"),
            count_column("reads"),
            count_column("writes"),
            hidden(count_column("seeks")),
            hidden(count_column("syncs")),
            hidden(count_column("lookups")),
            bytes_column("read_bytes"),
            bytes_column("written_bytes"),
            hidden(count_column("small_reads")),
            hidden(count_column("small_writes")),
            hidden(time_column("read_s", "estimated")),
            hidden(time_column("write_s", "estimated")),
            hidden(time_column("sync_s")),
            time_column("metadata_s", "estimated"),
            time_column("time_s", "estimated"),
            flag_column("estimated")};
}

void add_use(Row& row, const Use& use) {
    const auto& file = use.file;
    row.insert(row.end(), {file.opens, file.reads, file.writes, file.seeks, file.syncs, file.lookups, file.read_bytes,
                           file.written_bytes, file.small_reads, file.small_writes});
    for (const Nanoseconds time : {file.reading, file.writing, file.syncing, file.metadata, use.time()})
        row.push_back(file.kind != "stream" ? Value(seconds(time)) : Value());
    row.push_back(file.is_estimated.value_or(false));
}

void add_rates(Table& table) {
    const auto quotient = [&](Column column, const char* over, std::vector<const char*> under) {
        table.derive(std::move(column), [&](const Row& row) {
            double divisor = 0;
            for (const char* name : under) divisor += number_in(row[table.position(name)]);
            const double bytes = number_in(row[table.position(over)]);
            return bytes > 0 && divisor > 0 ? integer(std::llround(bytes / divisor)) : Value();
        });
    };
    const std::string note = "Rates are per rank: bytes divided by the time inside the calls. Syncs count as writing.";
    quotient({.name = "read_bytes_per_s", .unit = Unit::bytes, .estimated_if = "estimated", .note = note}, "read_bytes",
             {"read_s"});
    quotient({.name = "written_bytes_per_s", .unit = Unit::bytes, .estimated_if = "estimated"}, "written_bytes",
             {"write_s", "sync_s"});
    quotient(hidden({"mean_read_bytes", Unit::bytes}), "read_bytes", {"reads"});
    quotient(hidden({"mean_write_bytes", Unit::bytes}), "written_bytes", {"writes"});
}

std::string without_numbers(const std::string& path) {
    std::string pattern;
    for (const char letter : path)
        if (isdigit(static_cast<unsigned char>(letter)) == 0) {
            pattern += letter;
        } else if (!pattern.ends_with('*')) {
            pattern += '*';
        }
    return pattern;
}

std::string why_no_files(const Query& query) {
    return query.run().coverage.has_files ? "No file was used." : "This run did not measure files.";
}

void RankLists::add(const table::Where& where, const std::string& name) {
    if (where.rank) ranks_[{by_ == table::By::node ? where.node : "", name}].push_back(*where.rank);
}

void RankLists::derive(Table& table, Column column, const std::string& name_column) const {
    if (by_ >= table::By::rank) return;
    table.derive(std::move(column), [&](const Row& row) {
        const auto found = ranks_.find({by_ == table::By::node ? table::text_in(row[table.position("node")]) : "",
                                        table::text_in(row[table.position(name_column)])});
        return found == ranks_.end() ? Value() : Value(table::ranges(found->second));
    });
}

}  // namespace parscope::analysis::io
