#include "analysis/code/phases.hpp"

#include "analysis/code/compiling.hpp"
#include "analysis/code/names.hpp"
#include "analysis/code/python.hpp"
#include "analysis/sums.hpp"
#include "analysis/threads/blocking.hpp"
#include "store/format/names.hpp"

namespace parscope::analysis {
namespace {

// Shares of the whole time.
constexpr double min_opened = 0.5;
constexpr double min_trunk = 0.9;  // it is opened without a branch, since it says nothing
constexpr double min_branch = 0.05;
constexpr double min_listed = 0.01;

std::string_view method_of(std::string_view name) {
    const size_t scope = name.rfind("::");
    return scope == std::string_view::npos ? name : name.substr(scope);
}

}  // namespace

Phases::Phases(const model::Code& code, const Profile& profile, const PathTimes& times)
    : code_(code), profile_(profile) {
    for (const auto& [path, time] : times) {
        chains_.push_back(chain_of(path));
        chains_.back().time = time;
        whole_ += path != 0 ? time : 0;
    }
    for (bool has_opened = true; has_opened;) {
        const auto phases = most_first(callees_of(0, opened_));
        has_opened = !phases.empty() && open(phases.front().first, phases.front().second);
    }
    for (const auto& [function, time] : callees_of(0, opened_)) follow_dispatch(function, time);

    std::map<FunctionId, Times> by_caller;
    for (const auto& [path, time] : times) {
        const Phase phase = of(path);
        by_caller[phase.function][phase.within] += time;
    }
    for (const auto& [function, callers] : by_caller) {
        if (sum_of(callers) < min_listed * whole_) small_.insert(function);
        if (function != 0) callers_[function] = key_of_most(callers);
    }
}

Phases::Chain Phases::chain_of(PathId path) const {
    Chain chain;
    std::vector<FunctionId> functions = profile_.functions_on(path);
    functions.resize(std::min(find_import(code_, functions) + 1, functions.size()));
    for (const FunctionId function : std::span(functions).subspan(frames_starting_worker(code_, functions))) {
        if (is_comprehension(code_, function)) continue;
        if (function == code_.measuring) break;
        if (code_.name_of(function) == format::folded_frames) break;  // the calls after it are in no order
        const bool has_name = function != code_.cut_stack && !is_nameless(code_, function);
        if (is_system_function(code_, function)) {
            if (code_.name_of(function) == compiling_name) chain.call = function;
            if (chain.call == 0 && has_name && !code_.name_of(function).starts_with("std::")) chain.call = function;
            continue;
        }
        chain.call = 0;
        if (chain.binary == 0) chain.binary = code_.functions[function].binary;
        if (has_name && code_.name_of(function) != "_start") chain.own.push_back(function);
    }
    // Without a frame of the program's, the outermost one only starts a thread.
    if (chain.binary == 0 && code_.functions[chain.call].binary != 0 && !code_.is_python(chain.call)) chain.call = 0;
    return chain;
}

// The phases that would take the place of one if it were opened too. Of function 0, all the phases.
Phases::Times Phases::callees_of(FunctionId function, const std::set<FunctionId>& opened) const {
    Times callees;
    for (const Chain& chain : chains_) {
        const auto is_closed = [&](FunctionId each) { return !opened.contains(each); };
        auto phase = std::ranges::find_if(chain.own, is_closed);
        if (function != 0 && (phase == chain.own.end() || *phase != function)) continue;
        if (function != 0)
            phase = std::find_if(phase, chain.own.end(),
                                 [&](FunctionId each) { return each != function && is_closed(each); });
        if (phase != chain.own.end()) callees[*phase] += chain.time;
    }
    return callees;
}

// Also opens the functions between it and the branch.
bool Phases::open(FunctionId function, double time) {
    std::set<FunctionId> opened = opened_;
    while (time > min_opened * whole_) {
        const auto callees = most_first(callees_of(function, opened));
        const bool branches = callees.size() > 1 && callees[1].second >= min_branch * whole_;
        const bool is_trunk = time >= min_trunk * whole_ && !callees.empty() && callees.front().second >= time / 4;
        opened.insert(function);
        if (branches || is_trunk || is_main(code_.name_of(function))) {
            opened_ = std::move(opened);
            return true;
        }
        if (callees.empty()) break;
        std::tie(function, time) = callees.front();
    }
    return false;
}

// A method that only hands on to another class's of the same name says less than that: Output::write is Dump::write.
void Phases::follow_dispatch(FunctionId function, double time) {
    constexpr double min_handed_on = 0.97;
    const auto callees = most_first(callees_of(function, opened_));
    if (!callees.empty() && callees.front().second >= min_handed_on * time &&
        method_of(code_.name_of(callees.front().first)) == method_of(code_.name_of(function)))
        shown_as_[function] = callees.front().first;
}

Phase Phases::of(PathId path) const {
    const Chain chain = chain_of(path);
    const auto closed = std::ranges::find_if(chain.own, [&](FunctionId each) { return !opened_.contains(each); });
    const FunctionId within = closed == chain.own.begin() ? FunctionId(0) : closed[-1];
    FunctionId function = closed != chain.own.end() ? *closed : chain.call;
    if (const auto shown = shown_as_.find(function); shown != shown_as_.end()) function = shown->second;
    if (function == 0 || small_.contains(function)) return {0, within, within == 0 ? chain.binary : 0, path != 0};
    return {function, callers_.contains(function) ? callers_.at(function) : within};
}

}  // namespace parscope::analysis
