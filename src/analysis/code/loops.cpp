// The table `loops`. A compiler may make several loops of one in the source: vectorised, for the remainder, and for
// each place at which it is inlined. Those that have one line are one row, which describes the hottest.
#include "analysis/code/loops.hpp"

#include "analysis/code/tables.hpp"

namespace parscope::analysis::tables {
namespace {

using model::Loop;

// Of all the chosen ranks.
struct LoopSamples {
    int64_t self = 0;
    int64_t total = 0;
    int64_t wall = 0;
    int64_t samples = 0;
    int64_t after_loads = 0;  // of those
    uint32_t last_line = 0;
};

// For each loop, the first that has its line.
std::vector<uint32_t> source_loops(const std::vector<Loop>& all) {
    std::map<std::tuple<uint32_t, std::string, std::string, uint32_t>, uint32_t> firsts;
    std::vector<uint32_t> sources;
    for (const Loop& loop : all) {
        const auto own = static_cast<uint32_t>(sources.size());
        sources.push_back(
            loop.line == 0 ? own
                           : firsts.try_emplace({loop.binary, loop.function, loop.file, loop.line}, own).first->second);
    }
    return sources;
}

// A sample lands after the instruction that held up the core. Where data are in the nearest cache, few land after a
// load. An instruction that both loads and computes may have waited for either, and so is no evidence.
Value limit_of(const format::Loop& code, const LoopSamples& seen) {
    constexpr int64_t min_samples = 20;
    if (seen.samples < min_samples || code.calls != 0 || !code.is_innermost) return null;
    const double after_loads = static_cast<double>(seen.after_loads) / static_cast<double>(seen.samples);
    const double by_chance = code.loads / std::max<double>(code.instructions, 1);
    if (after_loads >= std::clamp(1.8 * by_chance, 0.3, 0.7)) return limited_by_memory;
    const uint64_t work = code.arithmetic + 4 * (uint64_t{code.divisions} + code.square_roots);
    const bool is_dense = work >= 2 * uint64_t{code.accesses} && 3 * work >= code.instructions;
    return is_dense && after_loads < 0.2 ? limited_by_arithmetic : Value();
}

Value precision_of(const format::Loop& code) {
    switch (code.element_bits) {
        case 16: return "half";
        case 32: return "single";
        case 64: return "double";
        case 80: return "extended";
        default: return null;
    }
}

Value access_of(const format::Loop& code) {
    switch (code.pattern) {
        case schema::Pattern::still: return "none";
        case schema::Pattern::contiguous: return "contiguous";
        case schema::Pattern::strided: return "strided";
        case schema::Pattern::indirect: return "indirect";
        default: return null;
    }
}

std::vector<Column> code_columns() {
    const auto count = [](const char* name) { return hidden({name, Unit::count, Combine::latest}); };
    Column limit = prose_column("limit");
    limit.note =
        "Whether memory or arithmetic limits a loop is a guess, from its instructions and from where the samples fell.";
    return {{"vector_bits", Unit::id, Combine::latest},
            hidden({"cpu_vector_bits", Unit::id, Combine::latest}),
            prose_column("precision"),
            prose_column("access"),
            limit,
            hidden(prose_column("instruction_set")),
            hidden({"stride_bytes", Unit::bytes, Combine::latest}),
            count("instructions"),
            count("arithmetic"),
            count("vector_arithmetic"),
            count("fma"),
            count("divisions"),
            count("square_roots"),
            count("gathers"),
            count("calls"),
            hidden({"after_loads", Unit::share, Combine::latest}),
            hidden({"last_line", Unit::id, Combine::latest}),
            hidden(prose_column("outer")),
            hidden(prose_column("summary"))};
}

// Nothing if it is SVE's, and the nodes do not tell one length.
std::optional<int> width_of(const format::Loop& code, CpuVectors cpus) {
    if (!code.is_scalable) return code.vector_bits;
    return cpus.set == schema::InstructionSet::sve && cpus.bits != 0 ? std::optional(cpus.bits) : std::nullopt;
}

// "128-bit vectors of the CPU's 512, double precision, contiguous, 2 divisions, probably limited by arithmetic"
std::string summary_of(const format::Loop& code, CpuVectors cpus, const Value& limit) {
    std::vector<std::string> words;
    const std::optional<int> width = width_of(code, cpus);
    if (!width)
        words.emplace_back("SVE vectors of unknown length");
    else if (*width != 0)
        words.push_back(fmt::format("{}-bit vectors{}", *width,
                                    *width < cpus.bits ? fmt::format(" of the CPU's {}", cpus.bits) : ""));
    if (code.vector_bits == 0 && code.arithmetic != 0) words.emplace_back("scalar");
    if (code.arithmetic != 0) words.push_back(table::text_in(precision_of(code)) + " precision");
    if (code.pattern != schema::Pattern::still && !table::is_null(access_of(code)))
        words.push_back(table::text_in(access_of(code)));
    for (const auto& [count, thing] : {std::pair{code.fused, "FMA"},
                                       {code.divisions, "division"},
                                       {code.square_roots, "square root"},
                                       {code.gathers, "gather"},
                                       {code.calls, "call"}})
        if (count != 0) words.push_back(table::counted(count, thing));
    if (!table::is_null(limit))
        words.emplace_back(limit == Value(limited_by_memory) ? "probably limited by memory"
                                                             : "probably limited by arithmetic");
    return fmt::format("{}", fmt::join(words, ", "));
}

Row code_values(const format::Loop& code, const LoopSamples& seen, CpuVectors cpus, Value outer) {
    const Value limit = limit_of(code, seen);
    const std::optional<int> width = width_of(code, cpus);
    return {only_if(code.arithmetic != 0 && width, integer(width.value_or(0))),
            only_if(cpus.bits != 0, integer(cpus.bits)),
            precision_of(code),
            access_of(code),
            limit,
            text_or_null(name_of(code.instruction_set)),
            only_if(code.stride_bytes != 0, integer(code.stride_bytes)),
            integer(code.instructions),
            integer(code.arithmetic),
            integer(code.vector_arithmetic),
            integer(code.fused),
            integer(code.divisions),
            integer(code.square_roots),
            integer(code.gathers),
            integer(code.calls),
            share_of(static_cast<double>(seen.after_loads), static_cast<double>(seen.samples)),
            line_or_null(seen.last_line),
            std::move(outer),
            text_or_null(summary_of(code, cpus, limit))};
}

class LoopTable {
public:
    explicit LoopTable(const Query& query)
        : query_(query),
          code_(query.run().code),
          decoded_(query.analysis.loops()),
          sources_(source_loops(decoded_.all)),
          seen_(sources_.size()),
          has_wall_(query.analysis.profile().weighs_time),
          sampled_(query,
                   {{"function"}, {"module"}, {"file"}, id_column("line"), {"label"}, {"address"}, id_column("depth")},
                   has_wall_ ? std::vector<std::string>{"self", "total", "wall"}
                             : std::vector<std::string>{"self", "total"}) {}

    Table make() {
        sampled_.for_each_threads_samples([&](const Process& process, uint32_t thread,
                                              const std::vector<Sample>& samples) {
            std::map<uint32_t, LoopSamples> rows;
            for (const SampledStack& stack : by_stack(query_.analysis, samples)) add(stack, rows);
            if (has_wall_)
                for (const SampledStack& stack : wall_by_stack(query_.analysis, process, thread, samples))
                    for (const uint32_t source : sources_on(stack)) rows[source].wall += stack.weight;
            for (const auto& [source, row] : rows) {
                const Loop& loop = decoded_.all[source];
                std::vector<std::optional<int64_t>> weights{row.self, row.total};
                if (has_wall_) weights.emplace_back(row.wall);
                // The loop's number stands for its address and depth, until the hottest of its line is known.
                sampled_.add(
                    query_.where(process, thread),
                    {loop.function, code_.module_name(loop.binary), text_or_null(loop.file), line_or_null(loop.line),
                     loop.function == code_.name_of(loop.holder) ? label_or_null(query_, loop.holder) : Value(), null,
                     integer(source)},
                    weights, row.samples);
            }
        });
        Table result = sampled_.finish();
        describe_rows(result);
        explain_undecoded(query_, result, "No sample is in a loop of the hot functions.");
        return result;
    }

private:
    // What a stack has twice counts once.
    std::set<uint32_t> sources_on(const SampledStack& stack) const {
        std::set<uint32_t> sources;
        const auto add_from = [&](uint32_t loop) {
            for (; loop != 0; loop = decoded_.all[loop].code.parent) sources.insert(sources_[loop]);
        };
        add_from(stack.loop);
        for (const LocationId frame : stack.frames) add_from(decoded_.locations[frame].loop);
        return sources;
    }

    void add(const SampledStack& stack, std::map<uint32_t, LoopSamples>& rows) {
        for (const uint32_t source : sources_on(stack)) rows[source].total += stack.weight;
        for (const LocationId frame : stack.frames) {
            for (uint32_t loop = decoded_.locations[frame].loop; loop != 0; loop = decoded_.all[loop].code.parent) {
                seen_[loop].total += stack.weight;
                note_line(loop, frame);
            }
        }
        const model::Decoding innermost =
            stack.has_innermost ? decoded_.locations[stack.frames.front()] : model::Decoding();
        if (innermost.loop == 0) return;
        for (LoopSamples* sums : {&rows[sources_[innermost.loop]], &seen_[innermost.loop]}) {
            sums->self += stack.weight;
            sums->samples += stack.samples;
            sums->after_loads += innermost.follows_load ? stack.samples : 0;
        }
    }

    void note_line(uint32_t number, LocationId frame) {
        const Loop& loop = decoded_.all[number];
        uint32_t& last = seen_[number].last_line = std::max(seen_[number].last_line, loop.line);
        for (const model::Place& place : code_.locations[frame].places)
            if (place.line > last && code_.name_of(place.function) == loop.function &&
                code_.files[place.file] == loop.file)
                last = place.line;
    }

    void describe_rows(Table& result) const {
        std::vector<uint32_t> hottest = sources_;
        for (uint32_t loop = 1; loop < sources_.size(); loop++) {
            uint32_t& best = hottest[sources_[loop]];
            if (std::pair(seen_[loop].self, seen_[loop].total) > std::pair(seen_[best].self, seen_[best].total))
                best = loop;
        }
        const auto address_of = [&](uint32_t source) {
            return fmt::format("{:#x}", decoded_.all[hottest[source]].code.address);
        };
        const CpuVectors cpus = cpu_vectors(query_);
        const size_t depth = result.position("depth");
        const size_t address = result.position("address");
        for (Row& row : result.rows) {
            const auto source = static_cast<uint32_t>(number_in(row[depth]));
            const format::Loop& code = decoded_.all[hottest[source]].code;
            std::vector<uint32_t> nest{source};
            for (uint32_t outer = code.parent; outer != 0; outer = decoded_.all[outer].code.parent)
                if (std::ranges::count(nest, sources_[outer]) == 0) nest.push_back(sources_[outer]);
            row[depth] = integer(nest.size());
            row[address] = address_of(source);
            const Row more =
                code_values(code, seen_[hottest[source]], cpus, nest.size() > 1 ? address_of(nest[1]) : Value());
            row.insert(row.end(), more.begin(), more.end());
        }
        // Text has room only for what tells the loops apart.
        for (Column& column : result.columns)
            if (table::starts_with_any(column.name, {"module", "min_", "mean_", "max_"})) column.is_shown = false;
        result.columns[address].is_shown = std::ranges::any_of(
            result.rows, [line = result.position("line")](const Row& row) { return table::is_null(row[line]); });
        if (has_wall_)
            result.columns[result.position("wall_s")].note =
                "wall_s also counts the time that MPI, file and blocking calls spent in the kernel or off the CPU. "
                "The callers of an MPI call are estimated from the samples.";
        for (const Column& column : code_columns()) result.columns.push_back(column);
        result.columns[result.position("vector_bits")].note =
            "vector_bits is the SIMD width of most of the floating-point arithmetic, and 0 if that is scalar." +
            (cpus.bits != 0 ? fmt::format(" This CPU has {}.", cpus.bits) : "");
    }

    const Query& query_;
    const model::Code& code_;
    const model::Loops& decoded_;
    std::vector<uint32_t> sources_;  // these two are by loop
    std::vector<LoopSamples> seen_;
    bool has_wall_;
    SampledTable sampled_;
};

}  // namespace

Table loops(const Query& query) { return LoopTable(query).make(); }

constexpr table::TableMeaning about_loops{
    .rows =
        "A row for each loop in the machine code of the hot functions. `self_s` leaves out its inner loops and what it "
        "calls, and `total_s` includes them.\n\n"
        "A compiler may make several loops of one: a vectorised one, one for the remainder, and a copy wherever it is "
        "inlined. Those with one source line are one row, which describes the hottest. A loop that was unrolled "
        "completely is gone. The columns from `instructions` to `calls` count instructions in the loop's body, without "
        "its inner loops, and not their executions.",
    .columns =
        {{"function", "text", "The function that holds it."},
         meanings::module,
         meanings::file,
         {"line", "id", "The line on which it begins. It is null without debug information."},
         {"last_line", "id", "The last of its lines that was sampled."},
         meanings::label,
         {"address", "text", "Where it is in the binary."},
         {"depth", "id",
          "1 for an outermost loop of its function, after inlining, and one more for each loop around it."},
         {"outer", "text", "The address of the loop around it."},
         {"wall_s", "seconds",
          "`total_s`, but with the measured times of MPI calls, file calls and calls that block. It lacks page faults "
          "and the time queued for a CPU."},
         {"vector_bits", "bits",
          "The SIMD width of most of its floating-point arithmetic. It is 0 if that is scalar, and so not vectorised, "
          "and null if there is none. SVE has the vector length of the nodes, and null if they differ."},
         {"cpu_vector_bits", "bits", "The widest vectors that the CPU has."},
         {"precision", "text", "That of its arithmetic: `half`, `single`, `double` or `extended`."},
         {"instruction_set", "text",
          "The newest instruction set that it uses, such as `SSE2`, `AVX2`, `NEON` or `SVE`."},
         {"access", "text",
          "How its addresses move from one iteration to the next. It is null if one could not be followed.\n"
          "`contiguous`: it uses at least half of the bytes that it passes.\n"
          "`strided`: it skips more than that.\n"
          "`indirect`: an address is itself loaded, as in `x[index[i]]`.\n"
          "`none`: no address moves."},
         {"stride_bytes", "bytes",
          "The step of those addresses. It is null if the step is set at run time, and so might be one element."},
         {"limit", "text",
          "A guess at the bottleneck. It needs an innermost loop without calls, and 20 samples, and is null where the "
          "evidence is unclear.\n"
          "`probably memory`: `after_loads` is at least 30%, and well above the loads' share of the instructions.\n"
          "`probably arithmetic`: it is under 20%, a third of the instructions are arithmetic, and there are two of "
          "those for each access. A division or a square root counts as five."},
         {"after_loads", "share",
          "The share of its samples that follow a plain load from an array. A sample lands just after the instruction "
          "that held up the core."},
         {"instructions", "count", "All its instructions."},
         {"arithmetic", "count", "Those that do floating-point arithmetic."},
         {"vector_arithmetic", "count", "Those that do it on vectors."},
         {"fma", "count", "Its fused multiply-adds."},
         {"divisions", "count", "Its divisions."},
         {"square_roots", "count", "Its square roots."},
         {"gathers", "count", "Its gathers."},
         {"calls", "count", "Its calls of functions."},
         {"summary", "text", "All that in words."}},
    .shared = sampled_amounts,
    .spread = "self_s"};

const DeclaredTable loops_table({.name = "loops",
                                 .description = "Sampled time in each loop, and what its machine code does",
                                 .about = about_loops,
                                 .make = loops,
                                 .takes_by = true,
                                 .on_page = {.page = Page::code, .load = Load::on_demand},
                                 .probe = schema::Probe::sampler});

}  // namespace parscope::analysis::tables
