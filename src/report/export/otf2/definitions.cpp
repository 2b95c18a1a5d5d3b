#include "report/export/otf2/definitions.hpp"

#include <fmt/core.h>

#include <numeric>

#include "analysis/table/format.hpp"
#include "import/builder/mpi_names.hpp"
#include "schema/threads.hpp"

namespace parscope::exporting::otf2 {
namespace {

OTF2_RegionRole region_role(const format::Site& site) {
    using importing::Flow;
    const auto traits = importing::traits_of(site.function);
    switch (site.role) {
        case schema::Role::point_to_point:
        case schema::Role::poll: return OTF2_REGION_ROLE_POINT2POINT;
        case schema::Role::one_sided: return OTF2_REGION_ROLE_RMA;
        case schema::Role::file: return OTF2_REGION_ROLE_FILE_IO;
        case schema::Role::collective: break;
        default: return OTF2_REGION_ROLE_FUNCTION;
    }
    return traits.operation == "barrier"                                 ? OTF2_REGION_ROLE_BARRIER
           : traits.flow == Flow::from_root                              ? OTF2_REGION_ROLE_COLL_ONE2ALL
           : traits.flow == Flow::to_root                                ? OTF2_REGION_ROLE_COLL_ALL2ONE
           : traits.flow == Flow::among_all && !traits.operation.empty() ? OTF2_REGION_ROLE_COLL_ALL2ALL
                                                                         : OTF2_REGION_ROLE_COLL_OTHER;
}

}  // namespace

DefinitionWriter::DefinitionWriter(const TraceScope& scope, const Partners& partners)
    : scope_(scope),
      partners_(partners),
      site_regions_(scope.run.code.sites.size()),
      site_callers_(scope.run.code.sites.size()) {
    string("");
    for (const model::World& world : scope.run.worlds) {
        first_ranks_.push_back(first_ranks_.back() + world.size);
        for (int rank = 0; rank < world.size; rank++) {
            const model::Process* process = world.ranks[rank];
            add_group(process != nullptr ? scope.name_of(*process) : fmt::format("rank {}", rank), process);
            locations_.push_back({string("thread 0"), static_cast<OTF2_LocationGroupRef>(locations_.size())});
        }
    }
    for (const auto& [key, use] : partners.communicators) communicators_.emplace(key, communicators_.size());
}

// Node 0 of the system tree is its root.
void DefinitionWriter::add_group(const std::string& name, const model::Process* process) {
    group_numbers_[process] = groups_.size();
    groups_.push_back(
        {string(name), process != nullptr ? static_cast<uint32_t>(process->segment->node_number) + 1 : 0});
}

OTF2_StringRef DefinitionWriter::string(const std::string& text) {
    constexpr size_t max_length = 60'000;  // a definition must fit a chunk
    const auto [known, is_new] =
        string_numbers_.try_emplace(table::as_utf8(text.substr(0, max_length)), strings_.size());
    if (is_new) strings_.push_back(&known->first);
    return known->second;
}

OTF2_RegionRef DefinitionWriter::number(const Region& region) {
    const auto [known, is_new] = region_numbers_.try_emplace(region, regions_.size());
    if (is_new) regions_.push_back(region);
    return known->second;
}

DefinitionWriter::Region DefinitionWriter::describe(const Slice& slice) {
    if (slice.kind == Slice::skipped)
        return {string(importing::unlogged_calls), OTF2_REGION_ROLE_ARTIFICIAL, OTF2_PARADIGM_MPI};
    if (slice.kind != Slice::span) {
        const format::Site& site = scope_.run.code.sites[slice.site];
        return {string(site.function), region_role(site), OTF2_PARADIGM_MPI};
    }
    const model::Series& series = *slice.series;
    const analysis::SpanName named = scope_.name_of(series, slice.span_kind);
    const auto* region = series.as<schema::Region>();
    const std::string kind = region != nullptr ? region->kind : "";
    const bool is_openmp = series.is<schema::ParallelRegion>();
    const bool is_busy =
        static_cast<schema::ParallelRegion::Span>(slice.span_kind) == schema::ParallelRegion::Span::busy;
    const OTF2_RegionRole role = series.is<schema::File>() ? OTF2_REGION_ROLE_FILE_IO
                                 : is_openmp && !is_busy   ? OTF2_REGION_ROLE_PARALLEL
                                 : kind == "routine"       ? OTF2_REGION_ROLE_FUNCTION
                                 : kind == "loop"          ? OTF2_REGION_ROLE_LOOP
                                                           : OTF2_REGION_ROLE_CODE;
    const OTF2_Paradigm paradigm = is_openmp ? OTF2_PARADIGM_OPENMP : OTF2_PARADIGM_USER;
    return {string(named.name), role,
            paradigm,           named.place.file.empty() ? OTF2_UNDEFINED_STRING : string(named.place.file),
            named.place.line,   string(named.colour)};
}

OTF2_RegionRef DefinitionWriter::region(const Slice& slice) {
    if (slice.kind == Slice::span) {
        const auto [known, is_new] = span_regions_.try_emplace({slice.series, slice.span_kind});
        if (is_new) known->second = number(describe(slice));
        return known->second;
    }
    std::optional<OTF2_RegionRef>& known = site_regions_[slice.kind == Slice::skipped ? SiteId() : slice.site];
    if (!known) known = number(describe(slice));
    return *known;
}

OTF2_CallingContextRef DefinitionWriter::caller(SiteId site) {
    std::optional<OTF2_CallingContextRef>& known = site_callers_[site];
    if (known) return *known;
    const model::Code& code = scope_.run.code;
    const model::Place& place = code.caller_of(site);
    if (place.function == 0) return known.emplace(OTF2_UNDEFINED_CALLING_CONTEXT);
    callers_.push_back(
        {number({string(code.name_of(place.function)), OTF2_REGION_ROLE_FUNCTION, OTF2_PARADIGM_SAMPLING}),
         string(code.files[place.file]), place.line});
    return known.emplace(callers_.size() - 1);
}

OTF2_CommRef DefinitionWriter::communicator(const model::Process& process, uint64_t identity) const {
    return communicators_.at({process.world.value_or(0), identity});
}

OTF2_RmaWinRef DefinitionWriter::window(OTF2_CommRef communicator) {
    const auto [known, is_new] = window_numbers_.try_emplace(communicator, windows_.size());
    if (is_new) windows_.push_back(communicator);
    return known->second;
}

OTF2_LocationRef DefinitionWriter::location(const Strand& strand, size_t lane) {
    const model::Process& process = strand.process;
    if (process.is_rank && strand.is_main() && lane == 0) return rank(process, process.rank.value_or(0));
    if (!group_numbers_.contains(&process)) add_group(scope_.name_of(process), &process);
    locations_.push_back({string(strand.name(lane)), group_numbers_[&process]});
    return locations_.size() - 1;
}

// The run does not know a communicator's order, unless a scan has told it.
std::vector<uint64_t> DefinitionWriter::members_of(int world, const CommunicatorUse& use) const {
    std::vector<uint64_t> members(use.ranks.begin(), use.ranks.end());
    const int size = scope_.run.worlds[world].size;
    std::erase_if(members, [&](uint64_t rank) { return rank >= static_cast<uint64_t>(size); });
    if (use.places.size() == members.size())
        std::ranges::sort(members, {}, [&](uint64_t rank) { return use.places.at(Rank(rank)); });
    for (uint64_t& member : members) member += first_ranks_[world];
    return members;
}

// Each must come before what refers to it.
void DefinitionWriter::write_strings(OTF2_GlobalDefWriter* writer, const Failures& failures) {
    for (; written_strings_ < strings_.size(); written_strings_++)
        failures.check(OTF2_GlobalDefWriter_WriteString(writer, written_strings_, strings_[written_strings_]->c_str()));
}

void DefinitionWriter::write_places(OTF2_GlobalDefWriter* writer, const Failures& failures) {
    const std::vector<std::string>& nodes = scope_.run.nodes;
    for (uint32_t node = 0; node <= nodes.size(); node++) {
        const OTF2_StringRef name = string(node == 0 ? "job" : nodes[node - 1]);
        const OTF2_StringRef kind = string(node == 0 ? "machine" : "node");
        write_strings(writer, failures);
        failures.check(OTF2_GlobalDefWriter_WriteSystemTreeNode(writer, node, name, kind,
                                                                node == 0 ? OTF2_UNDEFINED_SYSTEM_TREE_NODE : 0));
        failures.check(OTF2_GlobalDefWriter_WriteSystemTreeNodeDomain(
            writer, node, node == 0 ? OTF2_SYSTEM_TREE_DOMAIN_MACHINE : OTF2_SYSTEM_TREE_DOMAIN_SHARED_MEMORY));
    }
    for (uint32_t i = 0; i < groups_.size(); i++)
        failures.check(OTF2_GlobalDefWriter_WriteLocationGroup(writer, i, groups_[i].name,
                                                               OTF2_LOCATION_GROUP_TYPE_PROCESS, groups_[i].node,
                                                               OTF2_UNDEFINED_LOCATION_GROUP));
    for (uint64_t i = 0; i < locations_.size(); i++)
        failures.check(OTF2_GlobalDefWriter_WriteLocation(writer, i, locations_[i].name, OTF2_LOCATION_TYPE_CPU_THREAD,
                                                          locations_[i].events, locations_[i].group));
}

void DefinitionWriter::write_communicators(OTF2_GlobalDefWriter* writer, const Failures& failures) {
    std::vector<uint64_t> all(first_ranks_.back());
    std::iota(all.begin(), all.end(), 0);
    failures.check(OTF2_GlobalDefWriter_WriteGroup(writer, 0, 0, OTF2_GROUP_TYPE_COMM_LOCATIONS, OTF2_PARADIGM_MPI,
                                                   OTF2_GROUP_FLAG_NONE, all.size(), all.data()));
    std::map<std::vector<uint64_t>, OTF2_GroupRef> groups;
    for (const auto& [key, number] : communicators_) {
        const auto [group, is_new] =
            groups.try_emplace(members_of(key.first, partners_.communicators.at(key)), groups.size() + 1);
        const std::vector<uint64_t>& members = group->first;
        if (is_new)
            failures.check(
                OTF2_GlobalDefWriter_WriteGroup(writer, group->second, 0, OTF2_GROUP_TYPE_COMM_GROUP, OTF2_PARADIGM_MPI,
                                                members == all ? OTF2_GROUP_FLAG_NONE : OTF2_GROUP_FLAG_GLOBAL_MEMBERS,
                                                members.size(), members.data()));
        const OTF2_StringRef name = string(fmt::format("communicator {}", number));
        write_strings(writer, failures);
        failures.check(OTF2_GlobalDefWriter_WriteComm(writer, number, name, group->second, OTF2_UNDEFINED_COMM,
                                                      OTF2_COMM_FLAG_NONE));
    }
    for (uint32_t i = 0; i < windows_.size(); i++) {
        const OTF2_StringRef name = string(fmt::format("window {}", i));
        write_strings(writer, failures);
        failures.check(OTF2_GlobalDefWriter_WriteRmaWin(writer, i, name, windows_[i], OTF2_RMA_WIN_FLAG_NONE));
    }
}

void DefinitionWriter::write(OTF2_GlobalDefWriter* writer, Nanoseconds length, const Failures& failures) {
    using importing::otf2::attribute_kinds;
    const model::Run& run = scope_.run;
    failures.check(OTF2_GlobalDefWriter_WriteClockProperties(
        writer, 1'000'000'000, 0, length,
        run.coverage.has_date ? OTF2_TimeStamp(run.job.started_ns + scope_.origin) : OTF2_UNDEFINED_TIMESTAMP));
    write_places(writer, failures);
    for (uint32_t i = 0; i < regions_.size(); i++) {
        const Region& region = regions_[i];
        failures.check(OTF2_GlobalDefWriter_WriteRegion(writer, i, region.name, region.name, region.description,
                                                        region.role, region.paradigm, OTF2_REGION_FLAG_NONE,
                                                        region.file, region.line, 0));
    }
    for (uint32_t i = 0; i < callers_.size(); i++) {
        failures.check(OTF2_GlobalDefWriter_WriteSourceCodeLocation(writer, i, callers_[i].file, callers_[i].line));
        failures.check(
            OTF2_GlobalDefWriter_WriteCallingContext(writer, i, callers_[i].region, i, OTF2_UNDEFINED_CALLING_CONTEXT));
    }
    for (uint32_t i = 0; i < attribute_kinds.size(); i++) {
        const OTF2_StringRef name = string(attribute_kinds.at(i).name);
        const OTF2_StringRef description = string(attribute_kinds.at(i).description);
        write_strings(writer, failures);
        failures.check(OTF2_GlobalDefWriter_WriteAttribute(writer, i, name, description, attribute_kinds.at(i).type));
    }
    const OTF2_StringRef mark = string(importing::otf2::mark_parameter);
    write_strings(writer, failures);
    failures.check(OTF2_GlobalDefWriter_WriteParameter(writer, 0, mark, OTF2_PARAMETER_TYPE_STRING));
    if (scope_.run.has_mpi) write_communicators(writer, failures);
}

}  // namespace parscope::exporting::otf2
