#include "report/web/timeline_kinds.hpp"

#include "analysis/code/names.hpp"
#include "analysis/mpi/waiting/late_gpus.hpp"
#include "analysis/spans.hpp"

namespace parscope::web {
namespace {

template <class Thing>
uint32_t number_of(const Thing& thing, std::map<Thing, uint32_t>& numbers, std::vector<Thing>& things) {
    const auto [entry, is_new] = numbers.try_emplace(thing, things.size());
    if (is_new) things.push_back(thing);
    return entry->second;
}

}  // namespace

Kinds::Kinds(const analysis::Analysis& analysis, const analysis::Hierarchy& hierarchy, Timeline& timeline)
    : analysis_(analysis), code_(analysis.run.code), hierarchy_(hierarchy), timeline_(timeline) {
    kind_of({"Critical path", "path"}, {});
    kind_of({"MPI calls, summed", "summed"}, {.form = Kind::many});
}

uint32_t Kinds::kind_of(const State& state, Kind kind) {
    kind.state = number_of(state, state_numbers_, timeline_.states);
    return number_of(kind, kind_numbers_, timeline_.kinds);
}

Kind::Place Kinds::named(const model::Place& place) const {
    if (analysis::is_nameless(code_, place.function))
        return {analysis::as_place(analysis_.names().label(place.function)), "", 0};
    return {code_.name_of(place.function), code_.files[place.file], place.line};
}

Kind::Place Kinds::place_at(LocationId location) const {
    const std::vector<model::Place>& places = code_.locations[location].places;
    return location == 0 || places.empty() ? Kind::Place() : named(places.front());
}

uint32_t Kinds::of_call(SiteId site, Kind::Form form) {
    const format::Site& call = code_.sites[site];
    const char* subject = call.role == schema::Role::file ? "mpi-io" : "mpi";
    return kind_of({call.function, subject}, {.place = place_at(call.location), .form = form});
}

uint32_t Kinds::of_span(const model::Series& series, uint32_t span_kind, Kind::Form form) {
    const analysis::SpanName span = span_name(analysis_.run, hierarchy_, series, span_kind);
    Kind kind{.place = {span.place.function, span.place.file, span.place.line}, .path = span.path, .form = form};
    if (!series.is<schema::Region>()) kind.place = place_at(series.location);
    return kind_of({span.name, series.stored_type->subject, span.colour}, kind);
}

uint32_t Kinds::on_gpu(const analysis::GpuSites& sites, const model::Series& series, Kind::Form form) {
    Kind kind{.form = form};
    if (const model::Place* place = sites.of(series)) kind.place = named(*place);
    return kind_of(
        {series.is<schema::GpuCall>() ? series.title() : analysis::work_name(series), series.stored_type->subject},
        kind);
}

uint32_t Kinds::of_blocked(const analysis::BlockingCall& call, Kind::Form form) {
    const analysis::Profile& profile = analysis_.profile();
    const model::Place caller = analysis::own_caller(code_, profile, profile.path_of(call));
    return kind_of({call.function, "blocked"},
                   {.place = caller.function != 0 ? named(caller) : Kind::Place(), .form = form});
}

uint32_t Kinds::inner(uint32_t kind) {
    State state = timeline_.states[timeline_.kinds[kind].state];
    state.is_inner = true;
    return kind_of(state, timeline_.kinds[kind]);
}

}  // namespace parscope::web
