// What the tables of machine code share, and the table `builds`.
#include <unordered_map>

#include "analysis/code/loops.hpp"
#include "analysis/code/names.hpp"

namespace parscope::analysis {
namespace {

struct KnownSet {
    const char* name;
    int vector_bits;
};

const KnownSet& known_set(schema::InstructionSet set) {
    static constexpr KnownSet sets[] = {{"", 0},       {"SSE2", 128},    {"SSE4", 128}, {"AVX", 256},
                                        {"AVX2", 256}, {"AVX-512", 512}, {"NEON", 128}, {"SVE", 0}};
    return sets[set <= schema::InstructionSet::sve ? static_cast<size_t>(set) : 0];
}

}  // namespace

std::string name_of(schema::InstructionSet set) { return known_set(set).name; }

CpuVectors cpu_vectors(const Query& query) {
    std::optional<CpuVectors> all;
    for (const Process* process : query.processes()) {
        const format::Node& node = process->segment->node;
        const bool is_sve = node.instruction_set == schema::InstructionSet::sve;
        const CpuVectors own{node.instruction_set,
                             is_sve ? static_cast<int>(node.sve_bits) : known_set(node.instruction_set).vector_bits};
        if (!all || (own.set < all->set && own.is_arm() == all->is_arm())) all = own;
        if (own.is_arm() != all->is_arm()) return {};
        if (own.set == all->set && own.bits != all->bits) all->bits = 0;
    }
    return all.value_or(CpuVectors());
}

std::vector<SampledStack> by_stack(const Analysis& analysis, const std::vector<Sample>& samples) {
    const model::Code& code = analysis.run.code;
    std::vector<SampledStack> stacks;
    std::unordered_map<uint64_t, size_t> places;
    for (const Sample& sample : samples) {
        if (sample.is_off_cpu) continue;
        const auto [place, is_new] = places.try_emplace(uint64_t{sample.stack} << 32 | sample.path, stacks.size());
        if (is_new) {
            const std::vector<FunctionId> shown = analysis.profile().functions_on(sample.path);
            SampledStack& stack = stacks.emplace_back();
            for (StackId frame = sample.stack; frame != 0; frame = code.stacks[frame].parent) {
                const LocationId location = code.stacks[frame].location;
                const FunctionId function = code.locations[location].places.front().function;
                if (std::ranges::find(shown, function) == shown.end()) continue;
                stack.frames.push_back(location);
                stack.has_innermost |= frame == sample.stack && shown.back() == function;
            }
        }
        stacks[place->second].weight += sample.weight;
        stacks[place->second].samples += sample.count;
    }
    return stacks;
}

const model::Loops& Analysis::loops() const {
    const auto weigh = [this] {
        const std::vector<int64_t> zeros(run.code.locations.size());
        model::LocationWeights weights{zeros, zeros};
        for (const Process& process : run.processes) {
            if (!profile().keeps(process)) continue;
            for (const auto& [number, thread] : process.threads) {
                for (const SampledStack& stack : by_stack(*this, profile().of(process, number))) {
                    weights.all += stack.weight;
                    for (const LocationId frame : stack.frames) weights.total[frame] += stack.weight;
                    if (stack.has_innermost) weights.self[stack.frames.front()] += stack.weight;
                }
            }
        }
        return weights;
    };
    if (!loops_) loops_ = std::make_shared<model::Loops>(model::loops_of(run, weigh));
    return *loops_;
}

namespace tables {

void explain_undecoded(const Query& query, Table& table, const char* otherwise) {
    const Run& run = query.run();
    if (!table.rows.empty() || !has_samples(run)) return;
    const bool has_any = std::ranges::any_of(query.analysis.loops().locations, &model::Decoding::is_known);
    table.note =
        has_any ? otherwise
        : cpu_vectors(query).set == schema::InstructionSet::untold
            ? "Loops and the widths of vectors are not known. On x86-64, parscope decodes machine code only if "
              "it was built with Zydis."
            : "No machine code was decoded. For a job that has not ended, that needs its binaries on this machine.";
}

Table builds(const Query& query) {
    const model::Code& code = query.run().code;
    const model::Loops& decoded = query.analysis.loops();
    struct Build {
        schema::InstructionSet newest = schema::InstructionSet::untold;
        std::map<FunctionId, int64_t> functions;
    };
    std::map<std::pair<std::string, bool>, Build> all;  // by path, and whether it is optimised
    SampledTable sampled(query, {{"module"}, {"is_optimised", Unit::flag}, hidden({"path"})}, {"self"});
    sampled.for_each_threads_samples([&](const Process& process, uint32_t thread, const std::vector<Sample>& samples) {
        std::map<std::pair<uint32_t, bool>, PathWeight> rows;
        for (const SampledStack& stack : by_stack(query.analysis, samples)) {
            if (!stack.has_innermost || !decoded.locations[stack.frames.front()].is_known) continue;
            const model::Location& location = code.locations[stack.frames.front()];
            const model::Decoding& decoding = decoded.locations[stack.frames.front()];
            PathWeight& row = rows[{location.binary, !decoding.is_unoptimised}];
            row = {row.weight + stack.weight, row.samples + stack.samples};
            Build& build = all[{code.binaries[location.binary].path, !decoding.is_unoptimised}];
            build.newest = std::max(build.newest, decoding.instruction_set);
            build.functions[location.places.back().function] += stack.weight;
        }
        for (const auto& [key, row] : rows)
            sampled.add(query.where(process, thread),
                        {code.module_name(key.first), key.second, code.binaries[key.first].path}, {row.weight},
                        row.samples);
    });
    Table result = sampled.finish();
    const auto build_of = [&](const Row& row) -> const Build& {
        return all.at(
            {table::text_in(row[result.position("path")]), number_in(row[result.position("is_optimised")]) != 0});
    };
    const Value cpus = text_or_null(name_of(cpu_vectors(query).set));
    Column used = prose_column("instruction_set");
    used.note =
        "The instruction set is the newest that the hot functions use, so it may be older than their compiler's "
        "target.";
    result.derive(used, [&](const Row& row) { return text_or_null(name_of(build_of(row).newest)); });
    result.derive(prose_column("cpu_has"), [&](const Row&) -> const Value& { return cpus; });
    result.derive(prose_column("top_function"), [&](const Row& row) {
        const auto& functions = build_of(row).functions;
        const auto top = std::ranges::max_element(functions, {}, [](const auto& function) { return function.second; });
        return query.analysis.names().label(top->first);
    });
    explain_undecoded(query, result, "No sample is in a function that was decoded.");
    return result;
}

constexpr table::TableMeaning about_builds{
    .rows =
        "A row for the hot functions of each program or library, or two if some of them are optimised and some are "
        "not.",
    .columns = {meanings::module,
                {"path", "text", "Its file."},
                {"is_optimised", "flag",
                 "The compiler optimised these functions. One counts as unoptimised if it "
                 "keeps loading values from its frame while registers are free. `-Og` and `-O1` count as optimised."},
                {"instruction_set", "text",
                 "The newest instruction set that they use, which may be older than their compiler's target."},
                {"cpu_has", "text", "The newest that the CPUs of all the ranks have."},
                {"top_function", "text", "The one with most time."},
                {"self_s", "seconds", "The sampled CPU time in them, without what they call."},
                {"self_events", "count", "With `--sample-on`, the counter's events in place of that time."},
                {"share", "share", "Their share of all that was sampled."},
                {"samples", "count", "The samples that the row rests on."},
                {"estimated", "flag",
                 "The times are estimates, as in the table `functions`. Most runs lack this column."}},
    .spread = "self_s"};

const DeclaredTable builds_table({.name = "builds",
                                  .description = "Whether the hot code was optimised, and for which instruction set",
                                  .about = about_builds,
                                  .make = builds,
                                  .takes_by = true,
                                  .on_page = {.page = Page::code, .load = Load::on_demand, .has_rank_view = false},
                                  .probe = schema::Probe::sampler});

}  // namespace tables
}  // namespace parscope::analysis
