// The yardstick for BLAS, and the rule `reference_blas`.
#include "analysis/code/blas.hpp"

#include "analysis/code/build_rules.hpp"
#include "analysis/code/loops.hpp"
#include "analysis/code/tables.hpp"
#include "analysis/table/rows.hpp"
#include "schema/system.hpp"

namespace parscope::analysis {

std::optional<BlasRoutine> blas_routine(std::string_view name) {
    for (const std::string_view prefix : {"scipy_", "cblas_"})
        if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
    while (name.ends_with('_') || name.ends_with("64")) name.remove_suffix(name.ends_with('_') ? 1 : 2);
    if (name.find_first_of("sdcz") != 0) return std::nullopt;
    const auto is_among = [&](std::initializer_list<std::string_view> names) {
        return std::ranges::count(names, name.substr(1)) != 0;
    };
    const int level = is_among({"gemm", "symm", "hemm", "syrk", "herk", "syr2k", "her2k", "trmm", "trsm"})        ? 3
                      : is_among({"gemv", "symv", "hemv", "trmv", "trsv", "ger", "gerc", "geru", "syr2", "her2"}) ? 2
                                                                                                                  : 0;
    if (level == 0) return std::nullopt;
    return BlasRoutine{level, name[0] == 's' || name[0] == 'c'};
}

std::optional<double> peak_gflops(const Query& query) {
    constexpr double vector_units = 2;
    const CpuVectors cpus = cpu_vectors(query);
    // Arm's cores with vectors of 128 bits have two units or four.
    if (cpus.bits == 0 || (cpus.is_arm() && cpus.bits == 128)) return std::nullopt;
    int64_t mhz = 0;
    for (const auto& cpu : query.processes().front()->segment->metrics<schema::Cpu>())
        mhz = std::max(mhz, cpu.most_mhz.value_or(cpu.mhz.value_or(0)));
    if (mhz == 0) return std::nullopt;
    const double operations = cpus.set >= schema::InstructionSet::avx2 ? 2 : 1;
    return vector_units * operations * cpus.bits / 64 * static_cast<double>(mhz) / 1000;
}

namespace rules {
namespace {

// The sampled time in one library's routines.
struct BlasTime {
    double total = 0;              // with what they call
    std::array<double, 2> self{};  // at levels 2 and 3
    double share = 0;
    std::string top;
};

std::string advice_for(const Evidence& evidence, const std::string& path) {
    const std::string folder = path.substr(0, path.rfind('/'));
    if (path.find(".so") == std::string::npos)
        return "It is linked into the program. Link that with OpenBLAS (-lopenblas), BLIS or MKL in its place.";
    const std::string search_path = ':' + value_of_setting(evidence, "LD_LIBRARY_PATH") + ':';
    if (search_path.find(':' + folder + ':') != std::string::npos ||
        search_path.find(':' + folder + "/:") != std::string::npos)
        return fmt::format(
            "LD_LIBRARY_PATH chose it. Remove {} and any reference LAPACK from that variable, or put the folder of "
            "OpenBLAS, BLIS or MKL first.",
            folder);
    const bool is_default = is_systems_file(path) &&
                            (folder.ends_with("/lib") || folder.ends_with("/lib64") || folder.ends_with("-linux-gnu"));
    return fmt::format(
        "{} Load OpenBLAS, BLIS or MKL in its place: LD_PRELOAD=/path/to/libopenblas.so, or link with -lopenblas.",
        is_default ? "It is the system's default." : "A search path chose it, as `ldd` shows for the program.");
}

}  // namespace

// The reference routines do their work themselves, in plain loops. An optimised one only chooses a kernel to call.
Findings reference_blas(const Evidence& evidence) {
    const model::Code& code = evidence.run.code;
    if (std::ranges::none_of(code.functions, [](const model::Function& function) {
            return function.binary != 0 && blas_routine(function.name);
        }))
        return {};
    const Query query = as_a_whole(evidence.query);
    const table::Rows functions(tables::functions(query));
    std::map<std::string, BlasTime> libraries;
    for (size_t row = 0; row < functions.size(); row++) {
        const std::string& name = functions.raw("function", row);
        const std::optional<BlasRoutine> routine = blas_routine(name);
        if (!routine || name.find("cblas_") != std::string::npos) continue;
        BlasTime& library = libraries[functions.raw("module", row)];
        library.total += functions.number("total_s", row);
        library.self[routine->level - 2] += functions.number("self_s", row);
        library.share += functions.number("share", row);
        if (library.top.empty()) library.top = name;
    }
    const auto busiest =
        std::ranges::max_element(libraries, {}, [](const auto& library) { return library.second.share; });
    if (busiest == libraries.end()) return {};
    const auto& [module, time] = *busiest;
    const double self = time.self[0] + time.self[1];
    if (self <= 0.7 * time.total) return {};

    // An optimised library reaches a third of the peak or more, but is no faster for tiny matrices.
    constexpr double tiny_flops = 2000;
    const table::Rows math(tables::math(query));
    std::optional<size_t> rated;
    for (size_t row = math.size(); row-- > 0;)
        if (math.has("gflops", row) && math.raw("device", row) == "cpu" &&
            blas_routine(math.raw("function", row)).value_or(BlasRoutine()).level == 3)
            rated = row;
    double saved = 0.75;
    std::string rate;
    if (rated) {
        if (math.number("flops", *rated) < tiny_flops * math.number("calls", *rated)) return {};
        rate = fmt::format(" {} ran at {:.1f} GFLOP/s", math.raw("function", *rated), math.number("gflops", *rated));
        if (const double peak = math.number("peak_gflops", *rated); peak > 0) {
            saved = std::clamp(1 - 3 * math.number("gflops", *rated) / peak, 0.5, 0.95);
            rate +=
                fmt::format(", where one core's peak with {} is about {:.0f}", name_of(cpu_vectors(query).set), peak);
        }
        rate += '.';
    }
    const double saving = wall_time_of(evidence, self, time.share) * (0.4 * time.self[0] + saved * time.self[1]) / self;
    if (!evidence.matters(saving / 2)) return {};
    const std::string path = path_of_module(code, module);
    return {{"The program uses the slow reference BLAS",
             fmt::format("In {}, {} does its work in plain loops.{}", path, time.top, rate), advice_for(evidence, path),
             saving}};
}

const DeclaredRule reference_blas_rule({"reference_blas", reference_blas, "math", "the rates", 60, "narrow_vectors"});

}  // namespace rules
}  // namespace parscope::analysis
