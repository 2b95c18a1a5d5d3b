#include "analysis/code/compiling.hpp"

#include <fmt/format.h>

#include "analysis/code/profile.hpp"
#include "analysis/rules.hpp"

namespace parscope::analysis {
namespace {

// A stack that is too deep has lost the compiler's entry, so some of its inner parts are here too.
bool is_of_compiler(std::string_view module, std::string_view function, std::string_view file) {
    using table::starts_with_any;
    if (file.find("/numba/core/") != std::string_view::npos)
        return function.ends_with("_compile_for_args") || function.ends_with("_acquire_compile_lock");
    if (module.starts_with("libjulia-internal"))
        return starts_with_any(function.substr(function.starts_with('i') ? 1 : 0),
                               {"jl_compile_", "jl_type_infer", "jl_fl_lower", "jl_lower", "jl_expand", "jl_parse"});
    if (module == "sys.so") return starts_with_any(function, {"typeinf", "abstract_call"});
    if (module == "libjvm.so") return function == "CompileBroker::invoke_compiler_on_method";
    return starts_with_any(module, {"libllvmlite", "libjulia-codegen"}) ||
           (module.starts_with("libLLVM") && module.find("jl") != std::string_view::npos) ||
           starts_with_any(function, {"v8::internal::Compiler::Compile", "v8::internal::OptimizedCompilationJob::"});
}

bool has_module(const model::Code& code, std::string_view start) {
    for (uint32_t binary = 0; binary < code.binaries.size(); binary++)
        if (code.module_name(binary).starts_with(start)) return true;
    return false;
}

rules::Findings long_compiling(const rules::Evidence& evidence) {
    constexpr double min_seconds = 1;
    constexpr double min_share = 0.15;
    const model::Code& code = evidence.run.code;
    const bool is_numba = has_module(code, "libllvmlite");
    if (!is_numba && !has_module(code, "libjulia-codegen")) return {};
    const Profile& profile = evidence.query.analysis.profile();
    const FunctionId compiling = code.function_named(compiling_name);
    double time = 0;
    for (const RankTime& rank : evidence.ranks)
        for (const Sample& sample : profile.kept(*rank.process, rank.thread))
            if (profile.paths[sample.path].place.function == compiling)
                time += seconds(Nanoseconds(sample.weight)) / evidence.kept_side_by_side(rank);
    const double wall = seconds(evidence.query.analysis.overview.wall);
    if (!profile.weighs_time || time < min_seconds || time < min_share * wall) return {};
    return {{fmt::format("{} spent about {} of {} on just-in-time compilation", is_numba ? "Numba" : "Julia",
                         table::format_duration(time), table::format_duration(wall)),
             evidence.chosen_at_once > 1 ? "Each rank compiles for itself." : "",
             is_numba ? "Give its decorators cache=True, so that later runs load what this one has made."
                      : "Put the code in a package with a PrecompileTools workload, so that it is compiled once."}};
}

const rules::DeclaredRule compiling_rule({"compiling", long_compiling, "functions", "the functions", 270});

}  // namespace

CompilerFrames::CompilerFrames(const model::Code& code) : compiling(code.function_named(compiling_name)), code_(code) {
    std::vector<std::string> modules(code.binaries.size());
    for (uint32_t binary = 0; binary < modules.size(); binary++) modules[binary] = code.module_name(binary);
    for (const model::Location& location : code.locations)
        is_compiler_.push_back(std::ranges::any_of(location.places, [&](const model::Place& place) {
            return is_of_compiler(modules[location.binary], code.name_of(place.function), code.files[place.file]);
        }));
}

size_t CompilerFrames::before_compiler(std::span<const LocationId> frames) const {
    return std::ranges::find_if(frames, [&](LocationId frame) { return is_compiler_[frame]; }) - frames.begin();
}

bool CompilerFrames::is_wrapper(LocationId frame, LocationId callee) const {
    const model::Location& location = code_.locations[frame];
    return code_.binaries[location.binary].kind == schema::CodeKind::generated && location.places.front().line == 0 &&
           location.places.front().function == code_.locations[callee].places.back().function;
}

}  // namespace parscope::analysis
