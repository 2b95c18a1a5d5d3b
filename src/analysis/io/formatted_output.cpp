// The rule about turning numbers into text, which the bars count as computation.
#include <fmt/core.h>

#include "analysis/code/names.hpp"
#include "analysis/code/python.hpp"
#include "analysis/io/use.hpp"
#include "analysis/rules.hpp"
#include "analysis/sums.hpp"
#include "analysis/threads/blocking.hpp"
#include "schema/glibc.hpp"

namespace parscope::analysis::rules {
namespace {

enum class Formats : uint8_t {
    no,
    perhaps,  // gfortran's WRITE, which may be unformatted
    yes,
    in_kernel  // the system call that stores the text, which is time in files
};

Formats formats(const model::Code& code, FunctionId function) {
    const std::string& name = code.name_of(function);
    const std::string module = code.module_name(code.functions[function].binary);
    if (code.is_python(function))
        return is_python_toolbox(code, function) &&
                       table::starts_with_any(name, {"savetxt", "array2string", "NDFrame.to_csv", "to_csv",
                                                     "JSONEncoder.", "_make_iterencode", "_iterencode"})
                   ? Formats::yes
                   : Formats::no;
    if (schema::is_glibc(module))
        return name.find("printf") != std::string::npos                                  ? Formats::yes
               : name.ends_with("_write") || name == "write" || name.ends_with("writev") ? Formats::in_kernel
                                                                                         : Formats::no;
    if (table::starts_with_any(name, {"_gfortran_st_write", "_gfortran_transfer_"}) ||
        (module.starts_with("libgfortran") && !name.starts_with("_gfortran_")))
        return Formats::perhaps;
    const bool inserts =
        table::starts_with_any(name, {"std::ostream", "std::basic_ostream", "std::__1::basic_ostream"}) &&
        (name.find("_M_insert") != std::string::npos || name.find("operator<<") != std::string::npos);
    return inserts || module.starts_with("_csv.") ||
                   table::starts_with_any(name, {"std::num_put",
                                                 "std::__1::num_put",
                                                 "std::to_chars",
                                                 "std::__format",
                                                 "std::vformat",
                                                 "fmt::",
                                                 "for_write_seq_fmt",
                                                 "for_write_seq_lis",
                                                 "for_write_int",
                                                 "f90io_fmt_write",
                                                 "f90io_sc_",
                                                 "f90io_ldw",
                                                 "pgf90io_fmt_write",
                                                 "pgf90io_ldw",
                                                 "_FortranAioOutputReal",
                                                 "PyOS_double_to_string",
                                                 "_Py_dg_dtoa",
                                                 "PyUnicode_Format",
                                                 "PyObject_Format",
                                                 "_PyFloat_FormatAdvancedWriter"})
               ? Formats::yes
               : Formats::no;
}

// Sampled seconds outside MPI, callees included.
struct TextShare {
    double all = 0;
    double text = 0;
    double perhaps = 0;

    // Formatted WRITE converts its reals with printf.
    double formatting() const { return text + (text >= perhaps / 4 ? perhaps : 0); }
    double other() const { return all - formatting(); }
};

struct TextPath {
    std::vector<FunctionId> callers;  // the program's own, outermost first
    Formats kind = Formats::no;
};

class TextFinder {
public:
    explicit TextFinder(const Evidence& evidence)
        : code_(evidence.run.code), profile_(evidence.query.analysis.profile()) {}

    const TextPath& of(PathId path) {
        const auto [known, is_new] = paths_.try_emplace(path);
        TextPath& found = known->second;
        if (!is_new) return found;
        for (const FunctionId function : profile_.functions_on(path)) {
            const auto [kind, is_own] = describe(function);
            found.kind = std::max(found.kind, kind);
            if (found.kind == Formats::no && is_own && std::ranges::count(found.callers, function) == 0)
                found.callers.push_back(function);
        }
        return found;
    }

private:
    std::pair<Formats, bool> describe(FunctionId function) {
        const auto [known, is_new] = functions_.try_emplace(function);
        if (is_new)
            known->second = {formats(code_, function),
                             !is_system_function(code_, function) && function != code_.cut_stack};
        return known->second;
    }

    const model::Code& code_;
    const Profile& profile_;
    std::unordered_map<PathId, TextPath> paths_;
    std::unordered_map<FunctionId, std::pair<Formats, bool>> functions_;
};

// What one rank spent on text, in seconds.
struct Texts {
    double formatting = 0;
    double around = 0;  // the rest of the function that writes it, with its MPI calls
    FunctionId caller = 0;
    FunctionId writer = 0;
};

// The writer is the outermost caller that does little else. It would be spared with the formatting.
Texts texts_of(const Evidence& evidence, const RankTime& rank, TextFinder& finder) {
    constexpr double min_share = 0.6;
    std::vector<Sample> samples = evidence.query.analysis.profile().of(*rank.process, rank.thread);
    const auto in_calls =
        std::stable_partition(samples.begin(), samples.end(), [](const Sample& one) { return !one.in_call; });
    const auto in_mpi = by_path({in_calls, samples.end()});
    samples.erase(in_calls, samples.end());
    TextShare whole;
    std::map<FunctionId, TextShare> callers;
    std::pair<int64_t, const TextPath*> usual{0, nullptr};
    for (const auto& [id, sampled] : by_path(samples)) {
        const TextPath& path = finder.of(id);
        if (path.kind == Formats::in_kernel) continue;
        const double time = seconds(Nanoseconds(sampled.weight));
        const auto add = [&](TextShare& share) {
            share.all += time;
            if (path.kind != Formats::no) (path.kind == Formats::yes ? share.text : share.perhaps) += time;
        };
        add(whole);
        for (const FunctionId caller : path.callers) add(callers[caller]);
        if (path.kind == Formats::yes && sampled.weight > usual.first) usual = {sampled.weight, &path};
    }
    Texts texts{whole.formatting()};
    if (usual.second == nullptr) return texts;
    for (const FunctionId caller : usual.second->callers) {
        const TextShare& share = callers[caller];
        if (is_nameless(evidence.run.code, caller)) continue;
        texts.caller = caller;
        if (texts.writer == 0 && share.formatting() >= min_share * share.all && share.other() < whole.other() / 2)
            std::tie(texts.writer, texts.around) = std::pair(caller, share.other());
    }
    for (const auto& [id, sampled] : in_mpi)
        if (texts.writer != 0 && std::ranges::count(finder.of(id).callers, texts.writer) != 0)
            texts.around += seconds(Nanoseconds(sampled.weight));
    texts.around = std::min(texts.around, texts.formatting);
    return texts;
}

}  // namespace

Findings formatted_output(const Evidence& evidence) {
    constexpr double min_bytes_a_second = 1e6;  // of formatting. Text that is not written is no output
    const Profile& profile = evidence.query.analysis.profile();
    if (!profile.weighs_time) return {};
    struct Written {
        double time = 0;
        double in_small_writes = 0;
    };
    std::map<const Process*, Written> written;
    std::map<std::string, double> paths;
    double bytes = 0;
    for (const io::Use& use : io::uses_of(evidence.query)) {
        if (use.file.written_bytes == 0 || use.file.kind == "mpi" || use.file.kind == "system") continue;
        Written& own = written[&use.process];
        own.time += seconds(use.time() - use.file.reading);
        own.in_small_writes += seconds(use.file.small_writing);
        bytes += static_cast<double>(use.file.written_bytes);
        paths[use.is_on_disk() ? io::without_numbers(table::base_name(use.name())) : ""] +=
            static_cast<double>(use.file.written_bytes);
    }
    if (bytes < min_bytes_a_second * 0.02) return {};

    TextFinder finder(evidence);
    Texts longest;
    Written its_files;
    // Where all ranks write, those that are kept stand for them.
    const bool do_few_write = written.size() <= 16;
    for (const RankTime& rank : evidence.ranks) {
        if (!profile.keeps(*rank.process) && !(do_few_write && written.contains(rank.process))) continue;
        const Texts texts = texts_of(evidence, rank, finder);
        const Written& files = written[rank.process];
        if (texts.formatting + files.time > longest.formatting + its_files.time && texts.formatting > 0)
            std::tie(longest, its_files) = std::pair(texts, files);
    }
    const double saving = longest.formatting + longest.around + std::min(its_files.time, longest.formatting);
    // Where flushing each line costs more, `small_writes` has the cause.
    if (!evidence.matters(std::min(saving, 1.5 * longest.formatting)) ||
        bytes < min_bytes_a_second * longest.formatting || its_files.in_small_writes > longest.formatting)
        return {};

    const model::Code& code = evidence.run.code;
    const FunctionId named = longest.writer != 0 ? longest.writer : longest.caller;
    const std::string path = key_of_most(paths);
    return {{"Formatted text output is slow",
             fmt::format("{} spent about {} turning numbers into text and writing it{}{}.",
                         evidence.run.has_mpi ? "A rank" : "The program",
                         table::format_duration(std::min(saving, evidence.span)),
                         named == 0 ? "" : ", under " + code.name_of(named),
                         path.empty() || path == "*" ? "" : ". Most was written to " + path),
             named != 0 && code.is_python(named) ? "Write less often, or in binary, as numpy.save does."
                                                 : "Write less often, or in a binary format.",
             std::min(saving, 0.95 * evidence.span)}};
}

const DeclaredRule formatted_output_rule(
    {"formatted_output", formatted_output, "functions", "the functions", 26,
     "late_partner,uneven_load,serial_section,io_by_one_rank,small_writes,metadata_storm,file_for_each_rank"});

}  // namespace parscope::analysis::rules
