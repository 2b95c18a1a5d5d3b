#include "analysis/waiting/tally.hpp"

namespace parscope::analysis {
namespace {

Splitting splitting_of(const format::Site& site) {
    using format::Role;
    const std::string& name = site.function;
    if (site.role == Role::file) return Splitting::impossible;
    for (const char* synchronising :
         {"MPI_Win_start", "MPI_Win_complete", "MPI_Win_wait", "MPI_Win_test", "MPI_Win_lock", "MPI_Win_unlock",
          "MPI_Win_flush", "MPI_Buffer_detach", "MPI_Comm_disconnect"})
        if (name.starts_with(synchronising)) return Splitting::impossible;
    if (site.role == Role::poll || name == "MPI_Finalize") return Splitting::by_partners;
    if (site.role == Role::one_sided)
        return name.starts_with("MPI_Win_") ? Splitting::by_partners : Splitting::never_waits;
    const bool only_posts = (name.starts_with("MPI_I") && !name.starts_with("MPI_Intercomm")) ||
                            name.starts_with("MPI_Start") || name.starts_with("MPI_Comm_idup") ||
                            name.find("_init") != std::string::npos;
    const bool communicates = site.role == Role::point_to_point || site.role == Role::collective;
    return communicates && !only_posts ? Splitting::by_partners : Splitting::never_waits;
}

}  // namespace

std::vector<Splitting> splitting_of_sites(const model::Code& code) {
    std::vector<Splitting> all;
    all.reserve(code.sites.size());
    for (const format::Site& site : code.sites) all.push_back(splitting_of(site));
    return all;
}

void add_samples(PathWeights& weights, std::span<const Sample> samples, model::SiteId after) {
    for (const Sample& sample : samples) {
        if (sample.in_call || (after != Doing::anywhere && sample.site != after)) continue;
        const auto weight = static_cast<double>(sample.weight);
        Weights& path = weights[sample.path];
        path.sum += weight;
        path.squares += weight * weight;
    }
}

}  // namespace parscope::analysis
