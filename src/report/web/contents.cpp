#include "report/web/contents.hpp"

#include <fmt/core.h>

#include <array>
#include <set>

#include "analysis/table/format.hpp"
#include "analysis/table/selection.hpp"
#include "analysis/tables.hpp"
#include "report/text/source_files.hpp"

namespace parscope::pages {
namespace {

using table::By;
using table::Table;

bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
    return std::ranges::count(names, name) != 0;
}

// The timeline stands for `events`.
std::optional<Part> part_with(std::string_view name, By by) {
    if (name == "events") return std::nullopt;
    const bool is_code = is_among(name, {"lines", "callgraph", "tree", "bottom-up"});
    if (by == By::nothing && is_among(name, {"progress", "blocks", "regions", "marks", "math", "math-tasks", "now"}))
        return Part::quick;
    if (by == By::nothing) return is_code ? Part::code : Part::tables;
    if (is_code || (by == By::node && !is_among(name, {"summary", "memory", "usage", "usage-over-time", "disks"})))
        return std::nullopt;
    return name == "summary" ? Part::tables : Part::ranks;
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

// Only the text near the lines that were sampled, the heaviest first.
Json sources_of(const Table& lines, const model::Run& run, Limits limits) {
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
        const Source source = read_source(run, file);
        std::vector<Json> shown;
        for (const int64_t number : numbers)
            if (number <= std::ssize(source.lines))
                shown.push_back(
                    json(std::vector{whole(number), json(table::shortened(source.lines[number - 1], widest))}));
        files.push_back(object({{"file", json(file)}, {"isNewer", json(source.is_newer)}, {"lines", json(shown)}}));
    }
    return json(files);
}

size_t max_rows_of(std::string_view name, By by, Limits limits) {
    constexpr size_t max_drawn = 16'384;
    if (name == "blocks" || name == "summary" || name == "gpus-over-time") return max_drawn;
    // The pages add these up. web/src/parts/sums.tsx says so where even this is too few.
    const bool is_summed = is_among(name, {"sizes", "regions", "math", "kernels", "gpu-calls"});
    if (by == By::nothing && (is_summed || name == "usage-over-time")) return max_drawn;
    return by != By::nothing || is_among(name, {"tree", "bottom-up"}) ? 3 * limits.rows : limits.rows;
}

// Nobody reads a row for each of thousands of ranks and hundreds of functions, and making them takes long.
bool is_too_large_to_split(const analysis::TableKind& kind, const analysis::Analysis& analysis) {
    constexpr size_t few_ranks = 128;
    constexpr size_t max_made = 100'000;
    const size_t ranks = analysis.overview.ranks.size();
    return ranks > few_ranks &&
           ranks * make_table(kind, {.analysis = analysis, .may_estimate = true}).rows.size() > max_made;
}

}  // namespace

const char* name_of(Part part) {
    constexpr std::array names = {"quick", "tables", "code", "ranks", "timeline"};
    return names.at(static_cast<size_t>(part));
}

Json catalogue() {
    Json::Members kinds;
    for (const analysis::TableKind& kind : analysis::table_kinds()) {
        const auto part = [&](By by) {
            const std::optional<Part> found = part_with(kind.name, by);
            return found && (by == By::nothing || kind.takes_by) ? json(name_of(*found)) : Json();
        };
        if (part_with(kind.name, By::nothing))
            kinds.emplace_back(kind.name, object({{"description", json(kind.description)},
                                                  {"all", part(By::nothing)},
                                                  {"rank", part(By::rank)},
                                                  {"node", part(By::node)}}));
    }
    return object(kinds);
}

Json contents_of(Part part, const analysis::Analysis& analysis, Limits limits) {
    Json::Members tables;
    Json::Members contents = {{"asOf", json(seconds(analysis.overview.wall))}};
    for (const analysis::TableKind& kind : analysis::table_kinds()) {
        const std::string name = kind.name;
        for (const auto& [by, word] : {std::pair(By::nothing, "all"), {By::rank, "rank"}, {By::node, "node"}}) {
            if (part_with(name, by) != part || (by != By::nothing && !kind.takes_by)) continue;
            if (by == By::node && analysis.run.nodes.size() < 2) continue;
            Table made = by == By::rank && name != "summary" && is_too_large_to_split(kind, analysis)
                             ? Table{.note = fmt::format("By rank this is too large for a page. Use: parscope report "
                                                         "RUN --table {} --by rank --ranks 0-15",
                                                         name)}
                             : make_table(kind, {.analysis = analysis, .by = by, .may_estimate = true});
            if (name == "messages") contents.emplace_back("matrix", matrix_of(made, analysis.run));
            table::select_rows(made, {.top = max_rows_of(name, by, limits)});
            if (name == "lines") contents.emplace_back("sources", sources_of(made, analysis.run, limits));
            tables.emplace_back(name + ' ' + word, json(made));
        }
    }
    contents.emplace_back("tables", object(tables));
    return object(contents);
}

}  // namespace parscope::pages
