#include "analysis/spans.hpp"

#include "analysis/threads/teams.hpp"
#include "schema/blocking.hpp"
#include "schema/code.hpp"
#include "schema/io.hpp"
#include "schema/threads.hpp"

namespace parscope::analysis {

SpanName span_name(const Run& run, const Hierarchy& hierarchy, const model::Series& series, uint32_t kind) {
    // An MPI-IO call is in the log of calls too. Blocking calls are logged for the profile, and only the longer ones.
    if (series.is<schema::MpiIo, schema::BlockingCall>() || hierarchy.is_guessed_wrong(series)) return {};
    if (series.is<schema::Region>()) {
        const Region& region = hierarchy.regions[hierarchy.number_of(series)];
        const std::string colour = hierarchy.property(region.name, "colour");
        return {region.name, colour.empty() ? region.colour : colour, region.place};
    }
    if (const auto* file = series.as<schema::File>()) return {.name = series.name_of_span(kind), .path = file->path};
    if (series.is<schema::ParallelRegion>())
        return {static_cast<schema::ParallelRegion::Span>(kind) == schema::ParallelRegion::Span::busy
                    ? series.name_of_span(kind)
                    : region_name(run, {.location = series.location, .threads = 1}).whole};
    const auto* blocked = series.as<schema::Blocked>();
    const std::string title = series.title();
    return {title.empty() ? series.stored_type->subject : hierarchy.described(title),
            blocked != nullptr ? blocked->colour : ""};
}

}  // namespace parscope::analysis
