// The tables `disks` and `file-kinds`.
#include <cmath>

#include "analysis/io/use.hpp"

namespace parscope::analysis::tables {
namespace {

// By the ending of its name, where numbers such as a step's or a rank's do not count: "out.h5.0004" is "*.h5".
std::string kind_of_file(const io::Use& use) {
    constexpr size_t longest = 12;
    if (use.file.kind != "file")
        return use.file.kind == "folder" ? "(summed by folder)" : use.file.kind == "device" ? "(devices)" : use.name();
    std::string_view name = use.file.path;
    name.remove_prefix(name.rfind('/') + 1);
    for (size_t dot = 0; (dot = name.rfind('.')) != std::string_view::npos && dot > 0; name = name.substr(0, dot))
        if (name.find_first_not_of("0123456789", dot + 1) != std::string_view::npos)
            return name.size() - dot > longest ? "(no ending)" : '*' + std::string(name.substr(dot));
    return "(no ending)";
}

// As `df` has it: without the room that is reserved for root, and rounded up to a whole percentage.
Value used_share(const model::Row<schema::Disk>& disk) {
    const auto usable = static_cast<double>(disk.used_bytes.value_or(0) + disk.free_bytes);
    if (!disk.used_bytes || usable <= 0) return {};
    return std::ceil(100 * static_cast<double>(*disk.used_bytes) / usable) / 100;
}

Table finish_summed(table::Grouping& grouping, const Query& query) {
    Table result = grouping.finish({{"time_s", true}});
    io::add_rates(result);
    if (result.rows.empty()) result.note = io::why_no_files(query);
    return result;
}

}  // namespace

// Nodes have disks of their own in the same place, of which the fullest is shown.
Table disks(const Query& query) {
    std::vector<Column> columns = {{"mount"},
                                   {"type"},
                                   hidden(prose_column("source")),
                                   {"size_bytes", Unit::bytes, Combine::latest},
                                   {"free_bytes", Unit::bytes, Combine::latest},
                                   hidden({"used_bytes", Unit::bytes, Combine::latest}),
                                   {"used_share", Unit::share, Combine::latest}};
    for (const Column& column : io::use_columns()) columns.push_back(column);
    table::Grouping grouping = query.grouping(columns);
    const std::vector<io::Use> uses = io::uses_of(query);
    std::multimap<int64_t, const io::Use*, std::greater<>> fullest_last;
    for (const io::Use& use : uses)
        if (use.disk != nullptr) fullest_last.emplace(use.disk->free_bytes, &use);
    for (const auto& [free, use] : fullest_last) {
        const auto* disk = use->disk;
        const bool is_known = disk->size_bytes > 0;
        Row row = {disk->mount,
                   disk->type,
                   disk->source,
                   is_known ? disk->size_bytes : Value(),
                   is_known ? free : Value(),
                   only_if(is_known, integer_or_null(disk->used_bytes)),
                   used_share(*disk)};
        io::add_use(row, *use);
        grouping.add(query.where(use->process), std::move(row));
    }
    return finish_summed(grouping, query);
}

Table file_kinds(const Query& query) {
    std::vector<Column> columns = {{"kind"}};
    for (const Column& column : io::use_columns()) columns.push_back(column);
    table::Grouping grouping = query.grouping(columns);
    for (const io::Use& use : io::uses_of(query)) {
        Row row = {kind_of_file(use)};
        io::add_use(row, use);
        grouping.add(query.where(use.process), std::move(row));
    }
    return finish_summed(grouping, query);
}

constexpr table::TableMeaning about_disks{
    .rows =
        "A row for each mounted file system that the job used. Where nodes have disks of their own in the same place, "
        "the sizes are those of the fullest. They are looked at no more than every 2 s, and ever more rarely.",
    .columns = {{"mount", "text", "Where it is mounted."},
                {"type", "text", "Its type, such as `lustre`, `nfs` or `tmpfs`."},
                {"source", "text", "The device or the server that it comes from."},
                {"size_bytes", "bytes", "Its size."},
                {"free_bytes", "bytes", "Its free space."},
                {"used_bytes", "bytes", "Its space in use."},
                {"used_share", "share", "How full it is, as `df` has it."}},
    .shared = io::use_meanings};

constexpr table::TableMeaning about_file_kinds{
    .rows = "A row for each kind of file, by the ending of its name.",
    .columns = {{"kind", "text",
                 "The ending, such as `*.h5`. A number after it, such as a step's or a rank's, does not count. Rows of "
                 "the table `files` that are not one file have kinds of their own."}},
    .shared = io::use_meanings};

const DeclaredTable disks_table({.name = "disks",
                                 .description = "Each file system in use, its free space and its rates",
                                 .about = about_disks,
                                 .make = disks,
                                 .takes_by = true,
                                 .on_page = {.page = Page::disks, .has_node_view = true},
                                 .gauges = {"mount", "time_s,opens,reads,writes,read_bytes,written_bytes",
                                            Gauges::top_rows},
                                 .probe = schema::Probe::io});

const DeclaredTable file_kinds_table({.name = "file-kinds",
                                      .description = "Bytes and rates for each kind of file",
                                      .about = about_file_kinds,
                                      .make = file_kinds,
                                      .takes_by = true,
                                      .on_page = {Page::disks},
                                      .probe = schema::Probe::io});

}  // namespace parscope::analysis::tables
