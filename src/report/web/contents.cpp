#include "report/web/contents.hpp"

#include <fmt/core.h>

#include <array>
#include <set>

#include "analysis/regions/hierarchy.hpp"
#include "analysis/rules.hpp"
#include "analysis/table/format.hpp"
#include "analysis/table/selection.hpp"
#include "analysis/table/totals.hpp"
#include "analysis/tables.hpp"
#include "report/text/source_files.hpp"
#include "report/web/block_tiles.hpp"

namespace parscope::web {
namespace {

using analysis::Length;
using analysis::Load;
using table::By;
using table::Table;

std::optional<Part> part_with(const analysis::TableKind& kind, By by) {
    const analysis::OnPage& shown = kind.on_page;
    if (shown.page == analysis::Page::timeline) return std::nullopt;
    if (by == By::nothing)
        return shown.load == Load::live ? Part::quick : shown.load == Load::on_demand ? Part::code : Part::tables;
    if (!kind.takes_by || shown.load == Load::on_demand ||
        !(by == By::node ? shown.has_node_view : shown.has_rank_view))
        return std::nullopt;
    return Part::ranks;
}

// One table that cannot be made must not cost the others.
Table make_table(const analysis::TableKind& kind, const analysis::Query& query) {
    try {
        return kind(query);
    } catch (const std::exception& error) {
        return {.note = fmt::format("This table could not be made: {}.", error.what())};
    }
}

// Ranks are summed in groups, so that the picture has at most so many rows and columns.
Json matrix_of(const Table& messages, const model::Run& run) {
    constexpr int64_t max_groups = 128;
    if (messages.rows.empty() || run.worlds.empty()) return {};
    const auto world = std::ranges::max_element(run.worlds, {}, &model::World::size);
    const int64_t group = (world->size + max_groups - 1) / max_groups;
    const std::array at = {messages.position("world"), messages.position("from_rank"), messages.position("to_rank"),
                           messages.position("messages"), messages.position("size_bytes")};
    std::map<std::pair<int64_t, int64_t>, std::pair<double, double>> sums;
    for (const table::Row& row : messages.rows) {
        const auto* from = std::get_if<int64_t>(&row[at[1]]);
        const auto* to = std::get_if<int64_t>(&row[at[2]]);
        if (from == nullptr || to == nullptr || row[at[0]] != table::integer(world - run.worlds.begin())) continue;
        auto& [count, bytes] = sums[{*from / group, *to / group}];
        count += table::number_in(row[at[3]]);
        bytes += table::number_in(row[at[4]]);
    }
    std::vector<Json> cells;
    cells.reserve(sums.size());
    for (const auto& [pair, sum] : sums)
        cells.push_back({fmt::format("[{},{},{},{}]", pair.first, pair.second, sum.first, sum.second)});
    return object({{"world", run.worlds.size() > 1 ? whole(world - run.worlds.begin()) : Json()},
                   {"ranks", whole(world->size)},
                   {"group", whole(group)},
                   {"cells", json(cells)}});
}

// The breakdown of each rank, or of groups of them, for the main page's bars. It returns the groups.
Json add_rank_groups(const analysis::Query& query, Json::Members& tables) {
    if (!query.run().has_mpi) return {};
    std::vector<Json> groups;
    for (const auto& [first, last] : rank_groups(query)) {
        analysis::Query own{.analysis = query.analysis, .ranks = query.ranks};
        if (own.ranks.empty()) own.ranks = {{first, last}};
        for (auto& [from, to] : own.ranks)
            std::tie(from, to) = std::pair(std::max<int>(from, first), std::min<int>(to, last));
        const std::string name = fmt::format("breakdown {}", first);
        tables.emplace_back(name, json(make_table(analysis::table_kind("breakdown"), own)));
        groups.push_back(object({{"first", whole(first)}, {"last", whole(last)}, {"table", json(name)}}));
    }
    return groups.empty() ? Json() : json(groups);
}

// Only the text near the lines that were sampled, the heaviest first.
Json sources_of(const Table& lines, const model::Run& run, const Limits& limits) {
    constexpr int64_t context = 6;
    constexpr size_t max_files = 100;
    constexpr size_t widest = 200;
    if (!limits.has_source || lines.rows.empty()) return {};
    const size_t file_at = lines.position("file");
    const size_t line_at = lines.position("line");
    std::map<std::string, std::set<int64_t>> wanted;
    size_t count = 0;
    for (const table::Row& row : lines.rows) {
        const auto* line = std::get_if<int64_t>(&row[line_at]);
        const std::string& file = table::text_in(row[file_at]);
        if (line == nullptr || count > 2 * limits.rows || (wanted.size() == max_files && !wanted.contains(file)))
            continue;
        for (int64_t near = std::max<int64_t>(*line - context, 1); near <= *line + context; near++)
            count += wanted[file].insert(near).second ? 1 : 0;
    }
    std::vector<Json> files;
    for (const auto& [file, numbers] : wanted) {
        const auto source = text::read_source(run, file);
        std::vector<Json> shown;
        for (const int64_t number : numbers)
            if (number <= std::ssize(source.lines))
                shown.push_back(
                    json(std::vector{whole(number), json(table::shortened(source.lines[number - 1], widest))}));
        files.push_back(object({{"file", json(file)}, {"isNewer", json(source.is_newer)}, {"lines", json(shown)}}));
    }
    return json(files);
}

// Other pages link to the functions that call MPI and to regions, whether or not a sample fell in them.
void add_sources(Table lines, const analysis::Query& query, const Limits& limits, Json::Members& contents,
                 Json::Members& tables) {
    const model::Code& code = query.run().code;
    std::set<std::string> sampled;
    for (const table::Row& row : lines.rows) sampled.insert(table::text_in(row[lines.position("function")]));
    std::set<table::Row> known;
    std::set<std::string> without_lines;
    const auto add = [&](const std::string& function, const std::string& file, uint32_t line) {
        if (sampled.contains(function) || known.size() + without_lines.size() >= limits.rows) return;
        if (line != 0) known.insert({function, file, table::integer(line)});
        if (line == 0) without_lines.insert(function);
    };
    const auto add_place = [&](model::Place place) {
        add(code.name_of(place.function), code.files[place.file], place.line);
    };
    if (query.ranks.empty()) {
        for (SiteId site = 0; site < code.sites.size(); site++) add_place(code.caller_of(site));
        for (const analysis::Region& region : analysis::Hierarchy(query.run()).regions)
            if (region.place.line != 0) add(region.name, region.place.file, region.place.line);
        for (const model::Place& place : query.analysis.profile().definitions)
            if (place.line != 0) add_place(place);
    }
    const Table places{{{"function"}, {"file"}, {"line", table::Unit::id}}, {known.begin(), known.end()}};
    for (const table::Row& place : places.rows) {
        table::Row& row = lines.rows.emplace_back(lines.columns.size());
        std::tie(row[lines.position("file")], row[lines.position("line")]) = std::tie(place[1], place[2]);
    }
    std::vector<Json> names;
    names.reserve(without_lines.size());
    for (const std::string& name : without_lines) names.push_back(json(name));
    tables.emplace_back("places", json(places));
    contents.insert(contents.end(),
                    {{"sources", sources_of(lines, query.run(), limits)}, {"withoutLines", json(names)}});
}

size_t max_rows_of(const analysis::TableKind& kind, By by, const Limits& limits) {
    constexpr size_t max_drawn = 16'384;
    const Length length = kind.on_page.length;
    if (length == Length::whole && by == By::nothing) return max_drawn;
    return by != By::nothing || length == Length::tree ? 3 * limits.rows : limits.rows;
}

// Nobody reads a row for each of thousands of ranks and hundreds of functions, and making them takes long.
bool is_too_large_to_split(const analysis::TableKind& kind, const analysis::Query& query) {
    constexpr size_t few_ranks = 128;
    constexpr size_t max_made = 100'000;
    const size_t ranks = query.rank_times().size();
    return ranks > few_ranks && ranks * make_table(kind, query).rows.size() > max_made;
}

}  // namespace

const char* name_of(Part part) {
    constexpr std::array names = {"quick", "tables", "code", "ranks", "timeline"};
    return names.at(static_cast<size_t>(part));
}

std::vector<std::pair<Rank, Rank>> rank_groups(const analysis::Query& query) {
    constexpr size_t max_groups = 16;
    std::set<Rank> known;
    for (const analysis::RankTime& rank : query.analysis.overview.ranks)
        if (query.includes(*rank.process)) known.emplace(rank.process->rank.value_or(0));
    const std::vector<Rank> ranks(known.begin(), known.end());
    const size_t each = (ranks.size() + max_groups - 1) / max_groups;
    std::vector<std::pair<Rank, Rank>> groups;
    for (size_t at = 0; at < ranks.size() && ranks.size() > 1; at += each)
        groups.emplace_back(ranks[at], ranks[std::min(at + each, ranks.size()) - 1]);
    return groups;
}

Json declared_tables() {
    constexpr std::array pages = {"main", "performance", "calls", "code",  "communication", "timeline",   "cpus",
                                  "gpus", "memory",      "disks", "files", "software",      "parameters", "usage"};
    static_assert(pages.size() == static_cast<size_t>(analysis::Page::usage) + 1);
    Json::Members kinds;
    for (const analysis::TableKind& kind : analysis::table_kinds()) {
        const auto part = [&](By by) {
            const std::optional<Part> found = part_with(kind, by);
            return found ? json(name_of(*found)) : Json();
        };
        kinds.emplace_back(kind.name,
                           object({{"description", json(kind.description)},
                                   {"page", json(pages.at(static_cast<size_t>(kind.on_page.page)))},
                                   {"all", part(By::nothing)},
                                   {"rank", part(By::rank)},
                                   {"node", part(By::node)},
                                   {"totals", kind.on_page.totals != nullptr ? part(By::nothing) : Json()}}));
    }
    return object(kinds);
}

Json declared_rules() {
    Json::Members rules;
    for (const analysis::rules::Rule& rule : analysis::rules::all_rules())
        rules.emplace_back(rule.name,
                           object({{"table", json(rule.evidence_table)}, {"evidence", json(rule.evidence)}}));
    return object(rules);
}

Json contents_of(Part part, const analysis::Analysis& analysis, const Limits& limits) {
    const analysis::Query query{.analysis = analysis, .ranks = limits.ranks, .may_estimate = true};
    Json::Members tables, rests;
    Json::Members contents = {{"asOf", json(seconds(analysis.overview.wall))}};
    for (const analysis::TableKind& kind : analysis::table_kinds()) {
        const std::string name = kind.name;
        for (const auto& [by, word] : {std::pair(By::nothing, "all"), {By::rank, "rank"}, {By::node, "node"}}) {
            if (part_with(kind, by) != part) continue;
            if (by == By::node && analysis.run.nodes.size() < 2) continue;
            Table made =
                by == By::rank && is_too_large_to_split(kind, query)
                    ? Table{.note = fmt::format("By rank this is too large for a page. Use: parscope report "
                                                "RUN --table {} --by rank --ranks 0-15",
                                                name)}
                    : make_table(kind, {.analysis = analysis, .by = by, .ranks = limits.ranks, .may_estimate = true});
            if (name == "messages") contents.emplace_back("matrix", matrix_of(made, analysis.run));
            if (by == By::nothing && kind.on_page.totals != nullptr)
                tables.emplace_back(name + " totals",
                                    json(table::totals(made, table::column_names(kind.on_page.totals))));
            const size_t max_rows = max_rows_of(kind, by, limits);
            if (name == "blocks") made = summed_in_tiles(std::move(made), max_rows);
            if (kind.on_page.length == Length::tree) table::select_rows(made, {.top = max_rows});
            if (Json rest = cut_long_table(made, name + '-' + word, max_rows, limits.wholes); made.rows_left_out != 0)
                rests.emplace_back(name + ' ' + word, std::move(rest));
            if (name == "lines") add_sources(made, query, limits, contents, tables);
            tables.emplace_back(name + ' ' + word, json(made));
        }
    }
    if (part == Part::tables) contents.emplace_back("rankGroups", add_rank_groups(query, tables));
    contents.emplace_back("tables", object(tables));
    contents.emplace_back("rests", object(rests));
    return object(contents);
}

}  // namespace parscope::web
