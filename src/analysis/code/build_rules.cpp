// The rules about the way that the hot code was compiled.
#include "analysis/code/build_rules.hpp"

#include "analysis/code/loops.hpp"
#include "analysis/system/settings.hpp"
#include "analysis/table/rows.hpp"

namespace parscope::analysis::rules {

Query as_a_whole(const Query& query) {
    return {.analysis = query.analysis, .ranks = query.ranks, .may_estimate = true};
}

// As many threads run at once as the samples show, and at least one for each rank that has a CPU.
double wall_time_of(const Evidence& evidence, double sampled, double share) {
    if (share <= 0 || evidence.span <= 0) return 0;
    double queued = 0;
    for (const RankTime& rank : evidence.ranks) queued += seconds(rank.queued);
    return sampled / std::max(sampled / share / evidence.span, evidence.chosen_at_once - queued / evidence.span);
}

bool is_systems_file(const std::string& path) {
    return table::starts_with_any(path, {"/usr/lib", "/usr/bin/", "/lib/", "/lib64/", "/bin/"});
}

std::string path_of_module(const model::Code& code, const std::string& module) {
    for (uint32_t binary = 1; binary < code.binaries.size(); binary++)
        if (code.module_name(binary) == module) return code.binaries[binary].path;
    return module;
}

std::string value_of_setting(const Evidence& evidence, std::string_view name) {
    if (evidence.ranks.empty()) return {};
    return setting_of(evidence.run, *evidence.ranks.front().process, name).value_or(GivenSetting()).value;
}

namespace {

// On AArch64 it is -mcpu that both chooses the instructions and tunes for the core.
const char* native_flags(CpuVectors cpus) { return cpus.is_arm() ? "-O3 -mcpu=native" : "-O3 -march=native"; }

}  // namespace

Findings unoptimised_build(const Evidence& evidence) {
    constexpr double saved = 0.8;
    if (std::ranges::none_of(evidence.query.analysis.loops().locations, &model::Decoding::is_unoptimised)) return {};
    const table::Rows builds(tables::builds(as_a_whole(evidence.query)));
    for (size_t row = 0; row < builds.size(); row++) {
        if (builds.number("is_optimised", row) != 0) continue;
        const double share = builds.number("share", row);
        const double saving = saved * wall_time_of(evidence, builds.number("self_s", row), share);
        if (!evidence.matters(saving / 2)) break;
        return {{fmt::format("{} was built without optimisation", builds.raw("module", row)),
                 fmt::format("Functions that keep every variable in memory, as -O0 does, take {} of the sampled time. "
                             "The main hotspot is {}.",
                             table::percent(share), builds.raw("top_function", row)),
                 fmt::format("Compile it with {}, and keep -g. With CMake: -DCMAKE_BUILD_TYPE=Release.",
                             native_flags(cpu_vectors(evidence.query))),
                 saving}};
    }
    return {};
}

namespace {

constexpr double long_kernel = 64;  // instructions of arithmetic

// A scalar loop may have a few operations on pairs, such as on complex numbers, which no build would widen. Many CPUs
// divide a wide vector no faster than its parts. A long kernel was vectorised by hand, however it finds its data.
bool would_gain_by_width(const table::Rows& loops, size_t row) {
    const double arithmetic = loops.number("arithmetic", row);
    return loops.raw("limit", row) == tables::limited_by_arithmetic &&
           loops.number("vector_arithmetic", row) >= 0.9 * arithmetic &&
           8 * (loops.number("divisions", row) + loops.number("square_roots", row)) <= arithmetic &&
           (loops.raw("access", row) == "contiguous" || arithmetic >= long_kernel);
}

// Arm's cores with SVE of 256 bits do NEON in twice as many units, and so as fast.
bool has_faster_vectors(CpuVectors cpus) {
    return cpus.is_arm() ? cpus.bits >= 512 : cpus.set >= schema::InstructionSet::avx2;
}

}  // namespace

// Only where wider vectors would do the same work in fewer instructions, and the user can have them. A system's
// packages are for the oldest CPUs on purpose, and the table `builds` tells that.
Findings narrow_vectors(const Evidence& evidence) {
    using schema::InstructionSet;
    const CpuVectors cpus = cpu_vectors(evidence.query);
    const auto is_narrow = [](const model::Loop& loop) {
        const InstructionSet set = loop.code.instruction_set;
        return loop.code.vector_bits == 128 && (set < InstructionSet::avx || set == InstructionSet::neon);
    };
    if (!has_faster_vectors(cpus) || std::ranges::none_of(evidence.query.analysis.loops().all, is_narrow)) return {};
    const std::string core_type = value_of_setting(evidence, "OPENBLAS_CORETYPE");
    const auto is_forced = [&](const std::string& path) {
        return !core_type.empty() && path.find("openblas") != std::string::npos;
    };
    const table::Rows loops(tables::loops(as_a_whole(evidence.query)));
    std::optional<size_t> top;
    double sampled = 0;
    double share = 0;
    for (size_t row = 0; row < loops.size(); row++) {
        if (loops.number("vector_bits", row) != 128 ||
            !table::starts_with_any(loops.raw("instruction_set", row), {"SSE", "NEON"}) ||
            (top && loops.raw("module", row) != loops.raw("module", *top)))
            continue;
        const std::string path = path_of_module(evidence.run.code, loops.raw("module", row));
        // Of a BLAS, it is the long kernels that are limited by arithmetic.
        if (is_forced(path) ? loops.number("arithmetic", row) < long_kernel
                            : is_systems_file(path) || !would_gain_by_width(loops, row))
            continue;
        top = top.value_or(row);
        sampled += loops.number("self_s", row);
        share += loops.number("share", row);
    }
    if (!top) return {};
    const std::string& module = loops.raw("module", *top);
    const bool is_by_setting = is_forced(path_of_module(evidence.run.code, module));
    const double saved = cpus.bits >= 512 && !is_by_setting ? 0.7 : 0.55;
    const double saving = saved * wall_time_of(evidence, sampled, share);
    if (!evidence.matters(saving / 3)) return {};
    const std::string function = loops.raw(loops.has("label", *top) ? "label" : "function", *top);
    return {{fmt::format("{} uses vectors of 128 bits, and this CPU has {}", module, cpus.bits),
             fmt::format(
                 "Its hottest loop of that width, in {}, takes {} of the sampled time{}.",
                 table::with_line(function, loops.raw("file", *top), static_cast<int64_t>(loops.number("line", *top))),
                 table::percent(loops.number("share", *top)),
                 is_by_setting ? "" : ", and is probably limited by arithmetic"),
             is_by_setting ? fmt::format("OPENBLAS_CORETYPE={} chose these kernels: remove it.", core_type)
                           : fmt::format("Compile it on a compute node with {}, or use a build for {}.",
                                         native_flags(cpus), name_of(cpus.set)),
             saving}};
}

const DeclaredRule unoptimised_build_rule({"unoptimised_build", unoptimised_build, "builds", "the builds", 55});
const DeclaredRule narrow_vectors_rule({"narrow_vectors", narrow_vectors, "loops", "the loops", 160});

}  // namespace parscope::analysis::rules
