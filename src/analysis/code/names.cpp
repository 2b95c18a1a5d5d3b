#include "analysis/code/names.hpp"

#include "analysis/code/python.hpp"
#include "analysis/sums.hpp"
#include "analysis/table/format.hpp"
#include "schema/blocking.hpp"
#include "schema/glibc.hpp"
#include "store/format/names.hpp"

namespace parscope::analysis {
namespace {

constexpr double nearly_all = 0.9;  // of the samples, for one caller to be given alone

bool is_library(const std::string& module) { return module.find(".so") != std::string::npos; }

bool is_thread_runtime(std::string_view module) {
    return is_openmp_runtime(module) || table::starts_with_any(module, {"libomptarget", "libtbb"});
}

// These call back into the program, as `qsort` and `GOMP_parallel` do, and say nothing about what they call.
bool is_runtime(std::string_view module) {
    return is_thread_runtime(module) || schema::is_glibc(module) ||
           table::starts_with_any(module, {"libstdc++", "libc++", "libffi", "libjulia", "libguile", "libgc."});
}

bool starts_thread(std::string_view name) {
    return name == "_start" || name == "start_thread" || name == "clone" || name == "clone3" ||
           table::starts_with_any(name, {"__libc_start_", "__clone"});
}

Names::Caller most_frequent(const std::map<FunctionId, int64_t>& weights) {
    const double all = sum_of(weights);
    if (all <= 0) return {};
    const auto& [function, weight] = entry_of_most(weights);
    return {function, static_cast<double>(weight) / all};
}

// A damaged run may hold any weights.
void add_weight(int64_t& sum, int64_t more) { sum += std::clamp<int64_t>(more, 0, INT64_MAX - sum); }

}  // namespace

bool is_address(const std::string& name) { return name.find("+0x") != std::string::npos; }

bool is_nameless(const model::Code& code, FunctionId function) {
    const auto& [name, binary] = code.functions[function];
    return is_address(name) || name == format::folded_frames ||
           (binary != 0 && (name.starts_with("(unnamed in ") || name.starts_with(code.module_name(binary) + " (")));
}

bool is_system_function(const model::Code& code, FunctionId function) {
    const model::Function& described = code.functions[function];
    if (code.is_python(function) || is_in_python_package(code, function))
        return is_python_toolbox(code, function) || described.name.starts_with("std::");
    return described.binary == 0 || schema::is_glibc(code.module_name(described.binary)) ||
           table::starts_with_any(described.name, {"std::", "__gnu_cxx::", "__gthread_", "_mm"}) ||
           table::starts_with_any(code.module_name(described.binary),
                                  {"libm.", "libm-", "libmvec", "libstdc++", "libc++", "libgcc_s", "libgomp", "libomp",
                                   "libiomp", "libgfortran", "libguile", "libgc.", "[vdso]"});
}

bool is_openmp_runtime(std::string_view module) {
    return std::ranges::any_of(schema::openmp_files, [&](std::string_view start) { return module.starts_with(start); });
}

std::string code_in(const std::string& caller) { return "code in " + caller; }

std::string as_place(const std::string& label) {
    return label.starts_with(code_in("")) ? label.substr(code_in("").size()) : label;
}

std::string label_in_stack(std::span<const format::StackFrame> frames) {
    const format::StackFrame& frame = frames.front();
    if (!is_address(frame.function)) return frame.function;
    const auto caller =
        std::ranges::find_if(frames, [](const format::StackFrame& each) { return !is_address(each.function); });
    const bool is_own = caller != frames.end() && caller->module == frame.module && caller->function != "main" &&
                        !starts_thread(caller->function);
    return is_own ? code_in(caller->function) : table::base_name(frame.module) + " code";
}

Names::Names(const Run& run, const Profile& profile)
    : code_(run.code), profile_(profile), seen_(run.code.functions.size()) {
    for (uint32_t binary = 0; binary < code_.binaries.size(); binary++) modules_.push_back(code_.module_name(binary));
    for (FunctionId function = 0; function < code_.functions.size(); function++) {
        const std::string& name = code_.name_of(function);
        kinds_.push_back(function == 0 || function == code_.cut_stack || starts_thread(name) ? Kind::root
                         : is_nameless(code_, function)                                      ? Kind::nameless
                         : is_main(name)                                                     ? Kind::main
                                                                                             : Kind::named);
    }
    std::vector<Sampled> outside(profile.kept_paths);
    InCalls in_calls;
    for (const Process& process : run.processes)
        for (const auto& [number, thread] : process.threads)
            for (const Sample& sample : profile.kept(process, number)) {
                Sampled& sampled = sample.in_call ? in_calls[{sample.site, sample.path}] : outside[sample.path];
                add_weight(sampled.weight, sample.weight);
                sampled.count += sample.count;
            }
    std::vector<int64_t> weights(outside.size());
    for (PathId path = 0; path < outside.size(); path++) {
        weights[path] = outside[path].weight;
        if (weights[path] != 0) add_path(path, outside[path], 0);
    }
    for (const auto& [key, sampled] : in_calls) {
        add_path(key.second, sampled, code_.site_functions[key.first]);
        add_weight(weights[key.second], sampled.weight);
    }
    // A path comes after its parent.
    for (size_t path = weights.size(); path-- > 1;) add_weight(weights[profile.paths[path].parent], weights[path]);
    add_callers(weights);
    find_wanting(run, in_calls);
}

void Names::add_path(PathId path, Sampled sampled, FunctionId mpi_function) {
    const auto [weight, samples] = sampled;
    const bool is_work = mpi_function == 0 && profile_.paths[path].place.function != code_.measuring;
    if (is_work) add_weight(outside_mpi_, weight);
    std::vector<FunctionId> functions = profile_.functions_on(path);
    std::ranges::sort(functions);
    functions.erase(std::unique(functions.begin(), functions.end()), functions.end());
    for (const FunctionId function : functions) {
        Seen& seen = seen_[function];
        add_weight(seen.total, weight);
        if (is_work) add_weight(seen.outside_mpi, weight);
        if (is_work) seen.samples_outside_mpi += samples;
        if (mpi_function != 0) seen.mpi_functions.insert(mpi_function);
    }
}

void Names::add_callers(const std::vector<int64_t>& totals) {
    for (PathId path = 1; path < totals.size(); path++) {
        const PathStep& step = profile_.paths[path];
        const FunctionId function = step.place.function;
        const FunctionId caller = profile_.paths[step.parent].place.function;
        if (caller == function) continue;
        if (kinds_[caller] != Kind::root) seen_[function].callers.insert(caller);
        if (const FunctionId named = named_on(path); named != 0 || !is_detached(path))
            add_weight(seen_[function].named_callers[named], totals[path]);

        const uint32_t binary = code_.functions[function].binary;
        if (kinds_[caller] != Kind::nameless || function == code_.measuring || is_thread_runtime(modules_[binary]))
            continue;
        const bool is_named = kinds_[function] == Kind::named;
        for (PathId outer = step.parent; outer != 0; outer = profile_.paths[outer].parent) {
            const FunctionId holder = profile_.paths[outer].place.function;
            const uint32_t own = code_.functions[holder].binary;
            if (kinds_[holder] != Kind::nameless || own != code_.functions[caller].binary) break;
            if (is_library(modules_[own]) || !(is_named || own != binary)) break;
            add_weight(seen_[holder].callees[is_named ? code_.name_of(function) : modules_[binary]], totals[path]);
        }
    }
}

bool Names::can_name(FunctionId caller, FunctionId function) const {
    if (kinds_[caller] != Kind::named && kinds_[caller] != Kind::main) return false;
    if (is_python_toolbox(code_, caller) || is_comprehension(code_, caller)) return false;
    const uint32_t binary = code_.functions[caller].binary;
    return binary == code_.functions[function].binary || !is_runtime(modules_[binary]);
}

FunctionId Names::named_on(PathId path) const {
    const FunctionId function = profile_.paths[path].place.function;
    for (; path != 0; path = profile_.paths[path].parent)
        if (const FunctionId caller = profile_.paths[path].place.function;
            caller != function && can_name(caller, function))
            return caller;
    return 0;
}

// The callers are missing from a cut stack, and from that of a thread which works for another.
bool Names::is_detached(PathId path) const {
    for (; path != 0; path = profile_.paths[path].parent) {
        const FunctionId function = profile_.paths[path].place.function;
        if (function == code_.cut_stack || is_thread_runtime(modules_[code_.functions[function].binary])) return true;
    }
    return false;
}

Names::Caller Names::within(FunctionId function) const { return most_frequent(seen_[function].named_callers); }

std::string Names::words_for(FunctionId function, FunctionId caller, const std::string& module) const {
    const bool is_same_module = code_.functions[caller].binary == code_.functions[function].binary;
    if (caller == 0 || (is_same_module && kinds_[caller] == Kind::main)) return module + " code";
    const std::string owner = is_in_python_package(code_, function)
                                  ? import_name(code_.binaries[code_.functions[function].binary].path, true)
                                  : module;
    return (is_same_module ? "" : owner + ' ') + code_in(code_.name_of(caller));
}

std::string Names::label_under(FunctionId function, FunctionId caller) const {
    constexpr int64_t min_part = 10;  // of a function's time, for a callee to describe it
    const auto& [name, binary] = code_.functions[function];
    if (binary == 0 || !is_address(name)) return name;
    std::string words = words_for(function, caller, modules_[binary]);
    const Seen& seen = seen_[function];
    if (words == modules_[binary] + " code" && !seen.callees.empty() && most_of(seen.callees) >= seen.total / min_part)
        words += " that calls " + key_of_most(seen.callees);
    return words;
}

std::string Names::stable_label(FunctionId function, FunctionId caller) const {
    const auto& [name, binary] = code_.functions[function];
    if (binary == 0 || !is_address(name)) return name;
    const std::string& module = modules_[binary];
    return words_for(function, caller, is_library(module) ? module.substr(0, module.find(".so")) + ".so" : module);
}

std::string Names::label(FunctionId function) const {
    const Caller caller = within(function);
    const std::string words = label_under(function, caller.function);
    const bool has_others = caller.share < nearly_all && words.ends_with(code_in(code_.name_of(caller.function)));
    return has_others ? words + " and others" : words;
}

std::string Names::label_at(PathId path) const {
    return label_under(profile_.paths[path].place.function, within_at(path));
}

FunctionId Names::within_at(PathId path) const {
    const FunctionId caller = named_on(path);
    return caller == 0 && is_detached(path) ? within(profile_.paths[path].place.function).function : caller;
}

// It does little but call one or two MPI functions. A rank that mostly waits makes all its functions seem so by
// their shares, so its work must also be little of all work. A few samples say no more about its shares than none.
bool Names::is_thin(FunctionId function) const {
    constexpr size_t max_mpi_functions = 2;
    constexpr int64_t own_parts = 4;
    constexpr int64_t all_parts = 20;
    constexpr int64_t max_stray_samples = 3;
    const Seen& seen = seen_[function];
    if (kinds_[function] == Kind::root || kinds_[function] == Kind::main) return false;
    const bool works_little = (seen.total != 0 && seen.outside_mpi <= seen.total / own_parts) ||
                              (seen.samples_outside_mpi <= max_stray_samples && seen.callers.size() > 1);
    return works_little && seen.mpi_functions.size() <= max_mpi_functions &&
           seen.outside_mpi <= std::max(outside_mpi_ / all_parts, seen.total / (all_parts * own_parts));
}

// The innermost comes first. The wrappers end with the last thin function that several others call. Where none is
// known to, they are all the thin ones, short of the program's outermost function.
FunctionId Names::above_wrappers(const std::vector<FunctionId>& callers) const {
    const auto is_caller = [&](size_t i) { return i < callers.size() && kinds_[callers[i]] != Kind::root; };
    size_t shared = 0;
    size_t thin = 0;
    for (size_t i = 0; is_caller(i + 1) && is_thin(callers[i]); i++) {
        if (seen_[callers[i]].callers.size() > 1) shared = i + 1;
        if (kinds_[callers[i + 1]] != Kind::main) thin = i + 1;
    }
    const size_t first = shared != 0 ? shared : thin;
    for (size_t i = first; i < callers.size(); i++)
        if (can_name(callers[i], callers.front())) return callers[i];
    for (size_t i = first; i-- > 0;)
        if (kinds_[callers[i]] == Kind::named) return callers[i];
    return callers[first];
}

void Names::find_wanting(const Run& run, const InCalls& in_calls) {
    // The compiler's copies of one line in one function are one site.
    const auto key_of = [&](SiteId site) {
        const LocationId location = code_.sites[site].location;
        const std::vector<model::Place>& places = code_.locations[location].places;
        return std::tuple(code_.site_functions[site], places.front(), places.back().function,
                          places.front().line == 0 ? location : LocationId());
    };
    std::vector<std::vector<FunctionId>> inlined(code_.sites.size());
    for (SiteId site = 0; site < code_.sites.size(); site++) {
        for (const model::Place& place : code_.locations[code_.sites[site].location].places) {
            if (!inlined[site].empty()) seen_[inlined[site].back()].callers.insert(place.function);
            inlined[site].push_back(place.function);
            if (code_.sites[site].role != schema::Role::local)
                seen_[place.function].mpi_functions.insert(code_.site_functions[site]);
        }
    }
    std::map<decltype(key_of(0)), Weights> sampled;
    // One or two samples of thousands of calls name some caller, but hardly the usual one.
    constexpr int64_t min_samples = 8;
    constexpr uint64_t max_calls_a_sample = 100;
    std::vector<uint64_t> calls_at(code_.sites.size());
    for (const Process& process : run.processes)
        for (const model::Counter& counter : process.counters)
            if (is_time_in_calls(counter.cell.what)) calls_at[counter.cell.site] += counter.count;
    std::map<decltype(key_of(0)), std::pair<uint64_t, int64_t>> counts;  // of calls and of samples
    for (SiteId site = 0; site < code_.sites.size(); site++) counts[key_of(site)].first += calls_at[site];
    for (const auto& [key, in_call] : in_calls) counts[key_of(key.first)].second += in_call.count;
    for (const auto& [key, in_call] : in_calls) {
        const auto [calls, samples] = counts[key_of(key.first)];
        if (samples < min_samples && calls > max_calls_a_sample * std::max<uint64_t>(samples, 1)) continue;
        std::vector<FunctionId> callers = profile_.functions_on(key.second);
        callers.erase(std::ranges::find(callers, code_.site_functions[key.first]), callers.end());
        if (!callers.empty() && !code_.sites[key.first].method.empty()) callers.pop_back();
        std::ranges::reverse(callers);
        if (callers.size() > 1 && callers.front() == inlined[key.first].front() && callers[1] != code_.cut_stack)
            add_weight(sampled[key_of(key.first)][above_wrappers(callers)], in_call.weight);
    }
    for (SiteId site = 0; site < code_.sites.size(); site++) {
        Caller wanting = most_frequent(sampled[key_of(site)]);
        if (wanting.function == 0) wanting = {above_wrappers(inlined[site])};
        if (kinds_[wanting.function] == Kind::nameless && sampled[key_of(site)].empty())
            if (const Caller named = within(wanting.function); named.function != 0) wanting = named;
        wanting_.push_back(wanting);
    }
}

Names::Caller Names::wanted_by(SiteId site) const { return wanting_[site]; }

std::string Names::place_of(SiteId site) const {
    const auto [function, share] = wanting_[site];
    if (function == 0) return {};
    if (kinds_[function] != Kind::nameless) return code_.name_of(function) + (share < nearly_all ? " and others" : "");
    // That it calls MPI says nothing here.
    const std::string words = label_under(function, 0);
    return words.substr(0, words.find(" that calls MPI"));
}

FunctionId Names::wrapper_of(SiteId site) const {
    const FunctionId caller = code_.caller_of(site).function;
    return caller != wanting_[site].function && kinds_[caller] == Kind::named ? caller : FunctionId();
}

}  // namespace parscope::analysis
