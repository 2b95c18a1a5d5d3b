// Valgrind's manual describes the format, in "Callgrind Format Specification".
#include <fmt/core.h>

#include <set>

#include "analysis/table/format.hpp"
#include "report/export/profiles.hpp"

namespace parscope::exporting {
namespace {

struct CallgrindCost {
    int64_t weight = 0;
    int64_t samples = 0;

    void add(const CallgrindCost& more) {
        weight += more.weight;
        samples += more.samples;
    }
};

// A line's own cost, or that of its calls of one function.
using CallgrindCosts = std::map<std::pair<model::Place, std::optional<FunctionId>>, CallgrindCost>;

// Readers take a function's inclusive cost to be the sum of the calls of it. So only the outermost on a stack counts.
CallgrindCosts callgrind_costs(const ProfileSource& source) {
    std::map<uint32_t, CallgrindCost> paths;
    for (const SampledThread& thread : source.threads)
        for (const auto& [last_step, path] : thread.paths) paths[last_step].add({path.weight, path.samples});
    CallgrindCosts costs;
    for (const auto& [last_step, cost] : paths) {
        costs[{source.steps[last_step].place, std::nullopt}].add(cost);
        std::map<FunctionId, uint32_t> callers;
        for (uint32_t step = last_step; step != 0; step = source.steps[step].parent)
            callers[source.steps[step].place.function] = source.steps[step].parent;
        for (const auto& [callee, caller] : callers)
            if (caller != 0) costs[{source.steps[caller].place, callee}].add(cost);
    }
    return costs;
}

// A name is given once, and then only its number. So it may itself begin with a number in brackets.
class CallgrindNames {
public:
    std::string operator()(uint32_t number, const std::string& name) {
        if (!given_.insert(number).second) return fmt::format("({})", number + 1);
        const bool is_blank = name.find_first_not_of(' ') == std::string::npos;
        return fmt::format("({}) {}", number + 1, is_blank ? "???" : table::printable(name));
    }

private:
    std::set<uint32_t> given_;
};

std::string callgrind_header(const ProfileSource& source) {
    const std::string weight = source.event().empty() ? "ns" : "Events";
    return fmt::format(
        "# callgrind format\nversion: 1\ncreator: parscope\ncmd: {}\n"
        "desc: Calls: not counted; the number given is that of the samples inside the call\n"
        "positions: line\nevent: {} : {}\nevents: {} Samples\n",
        table::printable(source.command), weight,
        source.event().empty() ? "Sampled CPU time in nanoseconds" : table::printable(source.event()), weight);
}

}  // namespace

std::string as_callgrind(const ProfileSource& source) {
    const model::Code& code = source.run.code;
    CallgrindNames objects, files, functions;
    const auto object_of = [&](FunctionId function) {
        return objects(code.functions[function].binary, code.binaries[code.functions[function].binary].path);
    };
    const auto name_of_file = [&](FileId file) { return files(file, code.files[file]); };

    std::string body;
    CallgrindCost total;
    std::optional<FunctionId> function;
    FileId file = 0;
    for (const auto& [key, cost] : callgrind_costs(source)) {
        const auto& [place, callee] = key;
        const FileId own_file = source.definitions[place.function].file;
        if (function != place.function) {
            function = place.function;
            file = own_file;
            body += fmt::format("\nob={}\nfl={}\nfn={}\n", object_of(*function), name_of_file(file),
                                functions(*function, code.name_of(*function)));
        }
        if (const FileId wanted = place.line != 0 ? place.file : own_file; wanted != file)
            body += fmt::format("fi={}\n", name_of_file(file = wanted));
        if (callee) {
            // With no calls, readers would take the cost for the caller's own.
            body +=
                fmt::format("cob={}\ncfi={}\ncfn={}\ncalls={} {}\n", object_of(*callee),
                            name_of_file(source.definitions[*callee].file), functions(*callee, code.name_of(*callee)),
                            std::max<int64_t>(cost.samples, 1), source.definitions[*callee].line);
        } else {
            total.add(cost);
        }
        body += fmt::format("{} {} {}\n", place.line, cost.weight, cost.samples);
    }
    return fmt::format("{0}summary: {2} {3}\n{1}\ntotals: {2} {3}\n", callgrind_header(source), body, total.weight,
                       total.samples);
}

}  // namespace parscope::exporting
