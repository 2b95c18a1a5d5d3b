#include "analysis/mpi/waiting/culprit.hpp"

#include <cmath>
#include <utility>

#include "analysis/code/names.hpp"
#include "analysis/code/python.hpp"

namespace parscope::analysis {
namespace {

constexpr double min_explained = 0.3;  // of the waiting
constexpr double min_deviations = 1.7;
constexpr double dominant = 0.4;  // of the whole difference, for a callee to be named in place of its caller

}  // namespace

Culprits::Culprits(const model::Code& code, const Profile& profile) : code_(code), profile_(profile) {
    for (FunctionId function = 0; function < code.functions.size(); function++)
        is_system_.push_back(is_system_function(code, function));
    const std::set<FunctionId> mpi_functions(code.site_functions.begin() + 1, code.site_functions.end());
    for (PathId path = 0; path < profile.kept_paths; path++) {
        const PathStep& step = profile.paths[path];
        const FunctionId caller = profile.paths[step.parent].place.function;
        if (step.parent != 0 && caller != step.place.function && caller != code.cut_stack)
            callers_[step.place.function].insert(caller);
        if (!mpi_functions.contains(step.place.function)) continue;
        for (const FunctionId function : profile.functions_on(step.parent)) lead_to_mpi_.insert(function);
    }
    for (const format::Site& site : code.sites) {
        // Reading the time is no sign of a driver.
        if (site.role == schema::Role::local) continue;
        for (const model::Place& place : code.locations[site.location].places) lead_to_mpi_.insert(place.function);
    }
}

FunctionId Culprits::own_function(PathId path) const {
    const FunctionId innermost = profile_.paths[path].place.function;
    if (code_.functions[innermost].binary == 0 || innermost == code_.pickling) return innermost;
    for (; path != 0; path = profile_.paths[path].parent)
        if (!is_system(profile_.paths[path].place.function)) return profile_.paths[path].place.function;
    return innermost;
}

// A helper that several functions share, or that has no name, says less than the caller that does little else.
FunctionId Culprits::choose(const std::vector<FunctionId>& path, const std::vector<double>& excess) const {
    const auto is_unnamed = [&](FunctionId function) { return is_address(code_.name_of(function)); };
    size_t chosen = 0;  // the paths are innermost first
    while (chosen + 1 < path.size() && is_system(path[chosen])) chosen++;
    if (is_system(path[chosen])) return path.front();
    for (size_t outer = chosen + 1; outer < path.size(); outer++) {
        const auto callers = callers_.find(path[chosen]);
        const bool is_shared = callers != callers_.end() && callers->second.size() > 1;
        const bool says_less = is_unnamed(path[chosen]) || (is_shared && excess[chosen] > excess[outer] / 2);
        if (lead_to_mpi_.contains(path[outer]) || !says_less) break;
        if (!is_system(path[outer]) && !is_unnamed(path[outer])) chosen = outer;
    }
    return path[chosen];
}

// A Python user looks at their own function, and not into the packages that it calls. Where those communicate, as a
// solver does, the cause lies among their functions.
FunctionId Culprits::in_python(const std::vector<FunctionId>& path, FunctionId native_choice) const {
    const std::vector<FunctionId> inwards(path.rbegin(), path.rend());
    if (find_import(code_, inwards) != inwards.size()) return code_.importing;
    if (code_.pickling != 0 && std::ranges::count(path, code_.pickling) != 0) return code_.pickling;
    FunctionId chosen = native_choice;
    bool is_foreign = false;
    for (auto each = std::ranges::find(path, chosen); each != path.end(); ++each) {
        const bool is_function =
            code_.is_python(*each) && !is_comprehension(code_, *each) && code_.name_of(*each) != "<module>";
        if (is_function && is_users_python(code_, *each)) return is_foreign ? *each : native_choice;
        is_foreign |= code_.is_python(*each) || is_in_python_package(code_, *each) || is_address(code_.name_of(*each));
        if (lead_to_mpi_.contains(*each) && (code_.is_python(chosen) || !code_.is_python(*each))) break;
        if (is_function && (!code_.is_python(chosen) || is_system(chosen))) chosen = *each;
    }
    return chosen;
}

uint32_t Culprits::node_of(PathId path) const {
    while (nodes_.size() <= path) {
        const PathStep& step = profile_.paths[nodes_.size()];
        const uint32_t parent = nodes_[step.parent];
        const auto [child, is_new] = children_.try_emplace({parent, step.place.function}, tree_.size());
        if (is_new) tree_.push_back({parent, step.place.function, tree_[parent].depth + 1});
        nodes_.push_back(child->second);
    }
    return nodes_[path];
}

void Culprits::add_paths(const PathWeights& paths, double sign) const {
    for (const Weights& weights : paths) {
        for (uint32_t number = node_of(weights.path); number != 0; number = tree_[number].parent) {
            Node& node = tree_[number];
            if (!std::exchange(node.is_touched, true)) touched_.push_back(number);
            node.excess += sign * weights.sum;
            node.variance += weights.squares;
        }
    }
}

// Of the children of `parent`, or else of all. 0 if there is none. The numbers of paths must not break a tie, since
// they depend on the order in which samples were read.
uint32_t Culprits::greatest_node(std::optional<uint32_t> parent) const {
    const auto is_greater = [&](uint32_t a, uint32_t b) {
        if (tree_[a].excess != tree_[b].excess) return tree_[a].excess > tree_[b].excess;
        if (tree_[a].depth != tree_[b].depth) return tree_[a].depth < tree_[b].depth;
        while (tree_[a].parent != tree_[b].parent) std::tie(a, b) = std::pair(tree_[a].parent, tree_[b].parent);
        return tree_[a].function < tree_[b].function;
    };
    uint32_t greatest = 0;
    for (const uint32_t node : touched_)
        if (parent ? tree_[node].parent == *parent && (greatest == 0 || is_greater(node, greatest))
                   : is_greater(node, greatest))
            greatest = node;
    return greatest;
}

std::optional<FunctionId> Culprits::by_difference(const PathWeights& late, const PathWeights& waiter,
                                                  double waited) const {
    for (const uint32_t node : touched_) tree_[node] = {tree_[node].parent, tree_[node].function, tree_[node].depth};
    touched_.clear();
    add_paths(late, 1);
    add_paths(waiter, -1);
    uint32_t node = greatest_node(std::nullopt);
    const double greatest = tree_[node].excess;
    for (uint32_t child = 0; (child = greatest_node(node)) != 0 && tree_[child].excess >= dominant * greatest;)
        node = child;
    // Without a waiter nothing is compared, and so nothing can differ by chance.
    const bool is_chance = !waiter.empty() && tree_[node].excess < min_deviations * std::sqrt(tree_[node].variance);
    if (node == 0 || greatest < min_explained * waited || is_chance) return std::nullopt;
    std::vector<FunctionId> path;
    std::vector<double> excess;
    for (; node != 0; node = tree_[node].parent) {
        path.push_back(tree_[node].function);
        excess.push_back(tree_[node].excess);
    }
    return in_python(path, choose(path, excess));
}

}  // namespace parscope::analysis
