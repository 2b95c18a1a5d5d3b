#include "import/otf2/meanings.hpp"

#include <algorithm>
#include <cmath>

#include "import/builder/mpi_names.hpp"
#include "record/symbols/symbols.hpp"

namespace parscope::importing::otf2 {
namespace {

// EZTrace names Fortran's as the linker does: mpi_send_.
std::optional<std::string> as_mpi_name(std::string name) {
    if (name.starts_with("MPI_") || name.starts_with("MPIX_")) return name;
    if (!name.starts_with("mpi_") || !name.ends_with('_') || name.size() < 6) return std::nullopt;
    name.erase(name.find_last_not_of('_') + 1);
    for (size_t i = 0; i < std::min<size_t>(5, name.size()); i++)
        name[i] = static_cast<char>(toupper(static_cast<unsigned char>(name[i])));
    return name;
}

}  // namespace

Meanings::Meanings(const Archive& archive, RunBuilder& run)
    : archive_(archive),
      run_(run),
      marks_mpi_(!archive.creator.empty() || std::ranges::any_of(archive.defined.regions, [](const auto& entry) {
          return entry.second.paradigm == OTF2_PARADIGM_MPI;
      })) {}

const Definitions::Region& Meanings::definition_of(OTF2_RegionRef region) const {
    const Definitions::Region* found = find_in(archive_.defined.regions, region);
    if (found == nullptr) archive_.refuse("is damaged: region " + std::to_string(region) + " is not defined");
    return *found;
}

// Score-P's name for a function has its parameters' types, and its symbol gives the one that parscope uses.
std::string Meanings::name_of(const Definitions::Region& region) const {
    const std::string& symbol = archive_.defined.text(region.symbol);
    const bool is_compiled = region.paradigm == OTF2_PARADIGM_COMPILER && !symbol.empty();
    return is_compiled ? symbols::readable_name(symbol) : archive_.defined.text(region.name);
}

RegionMeaning Meanings::describe(const Definitions::Region& region) {
    const std::string name = name_of(region);
    const bool is_own = archive_.creator.starts_with("parscope");
    if (archive_.is_eztrace && (name == "Working" || name == "EZTrace finalize")) return {};
    const bool is_marked = region.paradigm == OTF2_PARADIGM_MPI;
    if (is_own && is_marked && name == unlogged_calls) return {RegionMeaning::call};
    if (const auto function = is_own && is_marked ? name : as_mpi_name(name); function && (is_marked || !marks_mpi_)) {
        const MpiTraits traits = traits_of(*function);
        const bool moves_in_file = traits.role == schema::Role::file && traits.moves_data;
        const bool writes = function->find("write") != std::string::npos;
        return {.kind = RegionMeaning::call,
                .function = run_.mpi_function(*function),
                .is_poll = traits.role == schema::Role::poll,
                .is_probe = function->ends_with("robe"),
                .has_partners = traits.role == schema::Role::point_to_point && !traits.only_posts,
                .writes_file = moves_in_file && writes,
                .reads_file = moves_in_file && !writes};
    }
    const bool is_routine = region.role == OTF2_REGION_ROLE_FUNCTION || region.role == OTF2_REGION_ROLE_WRAPPER;
    return {RegionMeaning::region,
            run_.region({name, is_own ? archive_.defined.text(region.description) : "",
                         is_routine                             ? "routine"
                         : region.role == OTF2_REGION_ROLE_LOOP ? "loop"
                                                                : "region",
                         region.line != 0 ? archive_.defined.text(region.file) : "", region.line})};
}

const RegionMeaning& Meanings::of_region(OTF2_RegionRef region) {
    const RegionMeaning* known = find_in(regions_, region);
    return known != nullptr ? *known : regions_[region] = describe(definition_of(region));
}

LocationId Meanings::place(OTF2_CallingContextRef id) {
    if (const LocationId* known = find_in(places_, id)) return *known;
    const Definitions& defined = archive_.defined;
    const Definitions::Context* context = find_in(defined.contexts, id);
    if (context == nullptr) archive_.refuse("is damaged: a calling context is not defined");
    Place place{name_of(definition_of(context->region))};
    if (const auto* line = find_in(defined.lines, context->line))
        std::tie(place.file, place.line) = std::tie(defined.text(line->first), line->second);
    return places_[id] = run_.place(place);
}

StackId Meanings::stack(OTF2_CallingContextRef id) {
    std::vector<std::pair<OTF2_CallingContextRef, LocationId>> inner;
    for (; id != OTF2_UNDEFINED_CALLING_CONTEXT && !stacks_.contains(id);
         id = archive_.defined.contexts.at(id).parent) {
        inner.emplace_back(id, place(id));
        if (inner.size() > archive_.defined.contexts.size()) archive_.refuse("is damaged: a stack has no end");
    }
    StackId stack = id != OTF2_UNDEFINED_CALLING_CONTEXT ? stacks_[id] : StackId();
    for (auto frame = inner.rbegin(); frame != inner.rend(); ++frame) {
        // A sample names the call that it is in by itself.
        const OTF2_RegionRef region = archive_.defined.contexts.at(frame->first).region;
        if (definition_of(region).paradigm != OTF2_PARADIGM_MPI) stack = run_.stack(stack, frame->second);
        stacks_[frame->first] = stack;
    }
    return stack;
}

std::optional<int64_t> Meanings::weight_of(OTF2_InterruptGeneratorRef id) {
    constexpr double heaviest = 1e15;
    const Definitions::Sampler* sampler = find_in(archive_.defined.samplers, id);
    if (sampler == nullptr || sampler_.value_or(id) != id) return std::nullopt;
    if (!std::exchange(sampler_, id))
        run_.set_sampling(Callers::recorded, 0, sampler->is_timer ? "" : archive_.defined.text(sampler->name));
    return std::llround(std::fmin(sampler->period * (sampler->is_timer ? 1e9 : 1), heaviest));
}

}  // namespace parscope::importing::otf2
