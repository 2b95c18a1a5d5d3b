#include "import/builder/mpi_names.hpp"

#include <algorithm>

namespace parscope::importing {
namespace {

using schema::Role;

bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
    return std::ranges::find(names, name) != names.end();
}

bool drop_start(std::string_view& name, std::string_view start) {
    return name.starts_with(start) && (name.remove_prefix(start.size()), true);
}

bool drop_end(std::string_view& name, std::string_view end) {
    return name.ends_with(end) && (name.remove_suffix(end.size()), true);
}

bool is_operation(std::string_view name) {
    return is_among(name, {"barrier", "bcast", "gather", "gatherv", "scatter", "scatterv", "allgather", "allgatherv",
                           "alltoall", "alltoallv", "alltoallw", "reduce", "allreduce", "reduce_scatter",
                           "reduce_scatter_block", "scan", "exscan"});
}

std::optional<MpiTraits> as_operation(std::string_view name) {
    const bool is_persistent = drop_end(name, "_init");
    const bool is_immediate = drop_start(name, "i");
    const bool among_neighbours = drop_start(name, "neighbor_");
    if (!is_operation(name)) return std::nullopt;
    const Flow flow = among_neighbours                                   ? Flow::among_neighbours
                      : is_among(name, {"bcast", "scatter", "scatterv"}) ? Flow::from_root
                      : is_among(name, {"reduce", "gather", "gatherv"})  ? Flow::to_root
                      : name.ends_with("scan")                           ? Flow::upwards
                                                                         : Flow::among_all;
    return MpiTraits{Role::collective, flow, name != "barrier" && !is_persistent, is_persistent || is_immediate,
                     std::string(name)};
}

std::optional<MpiTraits> as_transfer(std::string_view name) {
    const bool is_persistent = drop_end(name, "_init");
    const bool is_immediate = drop_start(name, "i");
    if (!is_among(name, {"send", "bsend", "rsend", "ssend", "psend", "recv", "mrecv", "precv", "sendrecv",
                         "sendrecv_replace"}))
        return std::nullopt;
    return MpiTraits{
        .role = Role::point_to_point, .moves_data = !is_persistent, .only_posts = is_persistent || is_immediate};
}

Role role_of_other(std::string_view name) {
    if (is_among(name, {"init", "init_thread", "session_init"})) return Role::start_up;
    if (is_among(name, {"finalize", "session_finalize", "abort"})) return Role::shut_down;
    if (is_among(name, {"wait", "waitall", "waitany", "waitsome", "probe", "mprobe"})) return Role::point_to_point;
    if (name.starts_with("request_get_status") ||
        is_among(name, {"test", "testall", "testany", "testsome", "iprobe", "improbe", "parrived", "win_test"}))
        return Role::poll;
    if (name.starts_with("file_") && name.find("errhandler") == std::string_view::npos) return Role::file;
    if (is_among(name, {"cart_create",
                        "cart_sub",
                        "graph_create",
                        "dist_graph_create",
                        "dist_graph_create_adjacent",
                        "comm_create",
                        "comm_create_group",
                        "comm_create_from_group",
                        "comm_dup",
                        "comm_dup_with_info",
                        "comm_idup",
                        "comm_idup_with_info",
                        "comm_split",
                        "comm_split_type",
                        "comm_shrink",
                        "comm_accept",
                        "comm_connect",
                        "comm_join",
                        "comm_spawn",
                        "comm_spawn_multiple",
                        "intercomm_create",
                        "intercomm_create_from_groups",
                        "intercomm_merge"}))
        return Role::collective;
    const bool is_window =
        drop_start(name, "win_") && (name.starts_with("flush") || name.starts_with("allocate") ||
                                     is_among(name, {"create", "create_dynamic", "free", "fence", "complete", "lock",
                                                     "lock_all", "post", "start", "unlock", "unlock_all", "wait"}));
    return is_window ? Role::one_sided : Role::local;
}

}  // namespace

MpiTraits traits_of(std::string_view function) {
    std::string lower(function);
    for (char& letter : lower) letter = static_cast<char>(tolower(static_cast<unsigned char>(letter)));
    std::string_view name = lower;
    if (!drop_start(name, "mpi_") && !drop_start(name, "mpix_")) return {};
    drop_end(name, "_c");
    if (const std::optional<MpiTraits> traits = as_operation(name)) return *traits;
    if (const std::optional<MpiTraits> traits = as_transfer(name)) return *traits;
    if (name == "start" || name == "startall")
        return {.role = Role::point_to_point, .moves_data = true, .only_posts = true};
    if (is_among(name, {"put", "rput", "get", "rget", "accumulate", "raccumulate", "get_accumulate", "rget_accumulate",
                        "fetch_and_op", "compare_and_swap"}))
        return {.role = Role::one_sided, .moves_data = true};
    const Role role = role_of_other(name);
    const bool reads_or_writes = name.find("read") != name.npos || name.find("write") != name.npos;
    return {.role = role,
            .moves_data = role == Role::file && reads_or_writes && !name.ends_with("_end"),
            .only_posts = name.starts_with("comm_idup")};
}

}  // namespace parscope::importing
