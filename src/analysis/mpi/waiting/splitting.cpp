#include "analysis/mpi/waiting/splitting.hpp"

#include "analysis/mpi/wait_for_graph.hpp"

namespace parscope::analysis {
namespace {

Splitting splitting_of(const format::Site& site) {
    using schema::Role;
    const std::string& name = site.function;
    if (site.role == Role::file || name.starts_with("MPI_Buffer_detach") || name == "MPI_Comm_disconnect")
        return Splitting::impossible;
    for (const char* synchronising : {"MPI_Win_start", "MPI_Win_complete", "MPI_Win_wait", "MPI_Win_test",
                                      "MPI_Win_lock", "MPI_Win_unlock", "MPI_Win_flush"})
        if (name.starts_with(synchronising)) return Splitting::by_targets;
    if (site.role == Role::local) return Splitting::local;
    if (site.role == Role::poll || site.role == Role::one_sided || is_finalize(site)) return Splitting::by_partners;
    const bool only_posts = (name.starts_with("MPI_I") && !name.starts_with("MPI_Intercomm")) ||
                            name.starts_with("MPI_Start") || name.starts_with("MPI_Comm_idup") ||
                            name.find("_init") != std::string::npos;
    const bool communicates = site.role == Role::point_to_point || site.role == Role::collective;
    return communicates && !only_posts ? Splitting::by_partners : Splitting::never_waits;
}

}  // namespace

std::vector<Splitting> splitting_of_sites(const model::Code& code) {
    std::vector<Splitting> all(code.sites.size());
    std::ranges::transform(code.sites, all.begin(), splitting_of);
    return all;
}

}  // namespace parscope::analysis
