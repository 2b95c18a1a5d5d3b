// The tables `tree` and `bottom-up`. A function that calls itself directly is one node.
#include "analysis/code/sampled.hpp"
#include "analysis/code/tables.hpp"

namespace parscope::analysis::tables {
namespace {

class Tree {
public:
    struct Node {
        uint32_t parent = 0;
        FunctionId function = 0;
        int64_t depth = -1;
        int64_t weight = 0;
        int64_t id = 0;
        std::map<FunctionId, uint32_t> children;
    };

    // Returns the node where the functions end.
    uint32_t add(const std::vector<FunctionId>& functions, int64_t weight) {
        uint32_t node = 0;
        for (const FunctionId function : functions) {
            if (node != 0 && nodes[node].function == function) continue;
            const uint32_t child = nodes[node].children.try_emplace(function, nodes.size()).first->second;
            if (child == nodes.size()) nodes.push_back({node, function, nodes[node].depth + 1});
            nodes[node = child].weight += weight;
        }
        return node;
    }

    // In the order of reading: each node before its children, the heaviest first.
    void number() {
        int64_t next = 0;
        for (std::vector<uint32_t> open{0}; !open.empty();) {
            Node& node = nodes[open.back()];
            open.pop_back();
            node.id = next++;
            const auto first = std::ssize(open);
            for (const auto& [function, child] : node.children) open.push_back(child);
            std::ranges::stable_sort(open.begin() + first, open.end(), {},
                                     [&](uint32_t child) { return nodes[child].weight; });
        }
    }

    std::vector<Node> nodes{1};
};

Table make_tree(const Query& query, bool is_bottom_up) {
    const model::Code& code = query.run().code;
    const Profile& profile = query.analysis.profile();
    const bool has_wall =
        profile.weighs_time && std::ranges::any_of(query.analysis.overview.ranks, &RankTime::has_off_cpu);
    std::vector<std::string> amounts{"total", "self"};
    if (has_wall) amounts.emplace_back("wall");
    SampledTable sampled(query,
                         {hidden(id_column("id")),
                          hidden(id_column("parent")),
                          hidden(id_column("depth")),
                          {"function"},
                          {"module"},
                          {"label"}},
                         amounts);
    Tree tree;
    std::unordered_map<PathId, uint32_t> ends;
    sampled.for_each_thread([&](const table::Where&, const auto& paths) {
        for (const auto& [path, amount] : paths) {
            std::vector<FunctionId> functions = profile.functions_on(path);
            if (is_bottom_up) std::ranges::reverse(functions);
            ends[path] = tree.add(functions, amount.weight + amount.off_cpu);
        }
    });
    tree.number();
    std::unordered_map<FunctionId, Value> labels;
    for (const Tree::Node& node : tree.nodes)
        if (!labels.contains(node.function)) labels[node.function] = label_or_null(query, node.function);
    sampled.for_each_thread([&](const table::Where& where, const auto& paths) {
        std::map<uint32_t, std::pair<PathWeight, int64_t>> rows;  // in all, and by itself
        for (const auto& [path, amount] : paths) {
            for (uint32_t node = ends[path]; node != 0; node = tree.nodes[node].parent) {
                auto& [total, self] = rows[node];
                total.weight += amount.weight;
                total.samples += amount.samples;
                total.off_cpu += amount.off_cpu;
                if (is_bottom_up ? tree.nodes[node].parent == 0 : node == ends[path]) self += amount.weight;
            }
        }
        for (const auto& [number, row] : rows) {
            const Tree::Node& node = tree.nodes[number];
            const model::Function& function = code.functions[node.function];
            std::vector<std::optional<int64_t>> weights{row.first.weight, row.second};
            if (has_wall) weights.emplace_back(row.first.weight + row.first.off_cpu);
            sampled.add(where,
                        {node.id, node.parent == 0 ? Value() : tree.nodes[node.parent].id, node.depth, function.name,
                         text_or_null(code.module_name(function.binary)), labels[node.function]},
                        weights, row.first.samples);
        }
    });
    Table result = sampled.finish();
    result.order.clear();
    for (size_t key = 0; key <= result.position("id"); key++) result.order.push_back({result.columns[key].name});
    result.weight = sampled.column_of(has_wall ? "wall" : "total");
    result.indented = "function";
    if (query.run().coverage.callers == schema::Callers::unknown)
        result.note = "The imported samples have no stacks, so no total includes callees.";
    return result;
}

}  // namespace

Table tree(const Query& query) { return make_tree(query, false); }
Table bottom_up(const Query& query) { return make_tree(query, true); }

constexpr table::ColumnMeaning tree_id{"id", "id",
                                       "The node's number. Each comes before its children, the heaviest first."};

constexpr table::ColumnMeaning tree_parent{"parent", "id", "The `id` of the node above it. It is null at the top."};

constexpr table::ColumnMeaning tree_depth{"depth", "id", "How many nodes are above it."};

constexpr table::ColumnMeaning tree_wall{"wall_s", "seconds",
                                         "`total_s`, with the time in file calls and in calls that block. A run that "
                                         "did not measure blocked time lacks this column."};

constexpr table::TableMeaning about_tree{
    .rows =
        "A row for each node of the call tree, from the outermost functions down. The flame graph draws it. A function "
        "that calls itself directly is one node. `--top` keeps the heaviest nodes.",
    .columns = {tree_id, tree_parent, tree_depth, meanings::function, meanings::module, meanings::label, tree_wall},
    .shared = sampled_amounts,
    .spread = "total_s"};

constexpr table::TableMeaning about_bottom_up{
    .rows =
        "The call tree turned over. Each function that was sampled is at the top, and under it are its callers, with "
        "the part of its own time that came by way of each. Only the rows at the top have `self_s`.",
    .columns = {tree_id, tree_parent, tree_depth, meanings::function, meanings::module, meanings::label, tree_wall},
    .shared = sampled_amounts,
    .spread = "total_s"};

const DeclaredTable tree_table({.name = "tree",
                                .description = "The call tree, from the top down",
                                .about = about_tree,
                                .make = tree,
                                .takes_by = true,
                                .on_page = {.page = Page::code, .load = Load::on_demand, .length = Length::tree},
                                .probe = schema::Probe::sampler});

const DeclaredTable bottom_up_table({.name = "bottom-up",
                                     .description = "The call tree, from each function up through its callers",
                                     .about = about_bottom_up,
                                     .make = bottom_up,
                                     .takes_by = true,
                                     .on_page = {.page = Page::code, .load = Load::on_demand, .length = Length::tree},
                                     .probe = schema::Probe::sampler});

}  // namespace parscope::analysis::tables
