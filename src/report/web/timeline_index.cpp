// What the page needs before any tile: the timeline's rows, states and frames.
#include <cmath>

#include "analysis/code/names.hpp"
#include "report/web/tiles.hpp"

namespace parscope::web {
namespace {

Json described(const analysis::Analysis& analysis, FunctionId function) {
    const model::Code& code = analysis.run.code;
    const auto& [name, binary] = code.functions[function];
    const schema::CodeKind kind = code.binaries[binary].kind;
    const std::string label = function == 0 ? "(rare functions)" : analysis.names().label(function);
    return object({{"name", json(function == 0 ? "" : name)},
                   {"label", json(label == name ? "" : label)},
                   {"module", json(binary == 0 ? "" : code.module_name(binary))},
                   {"language", json(kind == schema::CodeKind::python      ? "Python"
                                     : kind == schema::CodeKind::generated ? "generated"
                                                                           : "")}});
}

// By column, which compresses best. A parent is given by how far back it is.
Json stacks_of(const Timeline& timeline, const analysis::Analysis& analysis) {
    constexpr double all_shares = 1e5;
    std::map<FunctionId, size_t> numbers;
    std::vector<Json> functions, callers, called, shares;
    for (size_t i = 1; i < timeline.frames.size(); i++) {
        const Frame& frame = timeline.frames[i];
        const auto [entry, is_new] = numbers.try_emplace(frame.function, functions.size());
        if (is_new) functions.push_back(described(analysis, frame.function));
        callers.push_back(whole(i - frame.parent));
        called.push_back(whole(entry->second));
        shares.push_back(whole(std::llround(all_shares * frame.weight / timeline.frames[0].weight)));
    }
    return object({{"functions", json(functions)},
                   {"callers", json(callers)},
                   {"called", json(called)},
                   {"shares", json(shares)},
                   {"weighsTime", json(analysis.run.job.sample_on.empty())},
                   {"lacksRanks", json(timeline.lacks_samples)}});
}

Json steps_of(const Timeline& timeline) {
    std::vector<Json> done, times, exact;
    for (const StepLine& line : timeline.steps) {
        done.push_back(whole(line.done));
        times.push_back(whole(line.time));
        exact.push_back(json(line.is_exact));
    }
    return object({{"done", json(done)}, {"times", json(times)}, {"areExact", json(exact)}});
}

}  // namespace

Json index_of(const Timeline& timeline, const analysis::Analysis& analysis, const ChosenTiles* chosen) {
    std::vector<Json> rows;
    for (const Row& row : timeline.rows) {
        const model::Process& process = *row.process;
        rows.push_back(object({{"world", analysis.run.worlds.size() > 1 ? whole(process.world) : Json()},
                               {"rank", whole(process.rank)},
                               {"thread", whole(row.thread)},
                               {"gpu", row.stream != nullptr ? whole(row.stream->ordinal) : Json()},
                               {"stream", row.stream != nullptr ? whole(row.stream->id.value_or(-1)) : Json()},
                               {"child", process.is_rank ? Json() : json(process.facts.name)},
                               {"node", json(process.segment->node.name)},
                               {"from", whole(row.life.from)},
                               {"to", whole(row.life.to)},
                               {"isSampled", json(!row.samples.empty())},
                               {"depth", whole(row.lanes.size() - Row::first_nested_lane)}}));
    }
    std::vector<Json> states;
    for (const State& state : timeline.states) {
        const size_t number = states.size();
        const Occurrence found = number < timeline.occurrences.size() ? timeline.occurrences[number] : Occurrence();
        std::vector<Json> bands;
        bands.reserve(found.bands.size());
        for (const uint32_t band : found.bands) bands.push_back(whole(band));
        states.push_back(object({{"name", json(state.name)},
                                 {"subject", json(state.subject)},
                                 {"colour", json(state.colour)},
                                 {"isInner", json(state.is_inner)},
                                 {"calls", whole(found.calls)},
                                 {"bands", json(bands)}}));
    }
    constexpr std::array forms = {"single", "many", "unfinished"};
    std::vector<Json> kinds;
    for (const Kind& kind : timeline.kinds)
        kinds.push_back(object({{"state", whole(kind.state)},
                                {"caller", json(kind.place.function)},
                                {"file", json(kind.place.file)},
                                {"line", whole(kind.place.line)},
                                {"path", json(kind.path)},
                                {"form", json(forms.at(kind.form))}}));
    std::vector<Json> names;
    for (size_t i = 0; chosen != nullptr && i < chosen->packed.size(); i++)
        names.push_back(json(chosen->packed[i].first));
    return object({{"asOf", json(seconds(analysis.overview.wall))},
                   {"from", whole(timeline.range.from)},
                   {"to", whole(timeline.range.to)},
                   {"rows", json(rows)},
                   {"states", json(states)},
                   {"kinds", json(kinds)},
                   {"stacks", stacks_of(timeline, timeline.reloaded ? *timeline.reloaded : analysis)},
                   {"steps", steps_of(timeline)},
                   {"unplacedBlocked", whole(timeline.unplaced_blocked)},
                   {"shortest", whole(timeline.shortest)},
                   {"isThinned", json(timeline.is_thinned)},
                   {"isExcerpt", json(timeline.is_excerpt)},
                   {"tiles", chosen != nullptr ? json(names) : Json()},
                   {"isComplete", json(chosen == nullptr || chosen->is_complete)}});
}

}  // namespace parscope::web
