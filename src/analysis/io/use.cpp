#include "analysis/io/use.hpp"

#include <cmath>

namespace parscope::analysis::io {

using namespace tables;

namespace {

const model::Entry* disk_of(const Use& use, const std::vector<const model::Entry*>& disks) {
    const model::Entry* found = nullptr;
    if (!use.is_on_disk() || use.path().empty()) return nullptr;
    const std::string path = use.path() + '/';
    for (const model::Entry* disk : disks) {
        const std::string& mount = disk->text("mount");
        const bool holds = mount == "/" || (path.starts_with(mount) && path[mount.size()] == '/');
        if (holds && (found == nullptr || mount.size() > found->text("mount").size())) found = disk;
    }
    return found;
}

}  // namespace

std::string Use::name() const {
    if (kind() == "folder" && path().empty()) return "(other files)";
    return kind() == "folder" || kind() == "system" ? path() + "/*" : path();
}

std::vector<Use> uses_of(const Query& query) {
    std::vector<Use> uses;
    std::map<const model::Segment*, std::vector<const model::Entry*>> disks;
    for (const model::Segment& segment : query.run().segments) disks[&segment] = segment.ledger.of("disk");
    for (const Process* process : query.processes()) {
        for (const model::Entry* entry : process->ledger.of("file")) {
            Use use{*process, *entry};
            use.disk = disk_of(use, disks[process->segment]);
            const bool is_stream = use.kind() == "stream";
            if (use.bytes() > 0 ||
                (!is_stream && use["opens"] + use["reads"] + use["writes"] + use["descriptors"] + use.seconds() > 0))
                uses.push_back(use);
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
            hidden(time_column("read_s")),
            hidden(time_column("write_s")),
            hidden(time_column("sync_s")),
            time_column("metadata_s"),
            time_column("time_s")};
}

void add_use(Row& row, const Use& use) {
    for (const char* count : {"opens", "reads", "writes", "seeks", "syncs", "lookups", "read_bytes", "written_bytes",
                              "small_reads", "small_writes"})
        row.push_back(integer(use[count]));
    const bool is_timed = use.kind() != "stream";
    for (const char* time : {"reading", "writing", "syncing", "metadata"})
        row.push_back(is_timed ? Value(use[time] / 1e9) : Value());
    row.push_back(is_timed ? Value(use.seconds()) : Value());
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
    const std::string note =
        "A rate is bytes for each second inside the calls, so it is that of one rank. Syncs count as writing.";
    quotient({.name = "read_bytes_per_s", .unit = Unit::bytes, .note = note}, "read_bytes", {"read_s"});
    quotient({"written_bytes_per_s", Unit::bytes}, "written_bytes", {"write_s", "sync_s"});
    quotient(hidden({"mean_read_bytes", Unit::bytes}), "read_bytes", {"reads"});
    quotient(hidden({"mean_write_bytes", Unit::bytes}), "written_bytes", {"writes"});
}

std::string why_no_files(const Query& query) {
    return measures_files(query.run()) ? "No file was used." : "This run did not measure files.";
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
