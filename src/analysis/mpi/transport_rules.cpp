// The rule about the way that messages take.
#include <fmt/core.h>

#include "analysis/rules.hpp"
#include "analysis/system/settings.hpp"

namespace parscope::analysis::rules {
namespace {

// Whether a list of transports, or with ^ of those to leave out, rules out all that are faster than TCP. Shared memory
// is not one of those between nodes.
bool leaves_only_tcp(const std::string& list, bool is_within_nodes) {
    bool has_tcp = false;
    bool has_faster = false;
    for (size_t at = 0; (at = list.find_first_not_of("^\\,:; ", at)) != std::string::npos;
         at = list.find_first_of(",:; ", at)) {
        const auto is_among = [&](std::initializer_list<std::string_view> starts) {
            return table::starts_with_any(std::string_view(list).substr(at), starts);
        };
        if (is_among({"tcp", "sockets"}))
            has_tcp = true;
        else if (is_among({"vader", "sm", "shm", "mm", "posix", "sysv", "cma", "knem", "xpmem"}))
            has_faster |= is_within_nodes;
        else
            has_faster |= !is_among({"self", "ofi_rx", "cuda", "gdr", "rocm"});
    }
    return list.starts_with('^') ? has_faster && !has_tcp : has_tcp && !has_faster;
}

std::string advice_on_tcp(const Run& run, const Process& process, bool is_within_nodes) {
    for (const char* variable : {"OMPI_MCA_btl", "UCX_TLS", "FI_PROVIDER", "I_MPI_OFI_PROVIDER", "I_MPI_FABRICS"})
        if (const auto setting = setting_of(run, process, variable);
            setting && leaves_only_tcp(setting->value, is_within_nodes))
            return setting->words + " forces TCP: remove it.";
    for (const char* variable :
         {"MPIR_CVAR_NOLOCAL", "MPICH_NOLOCAL", "I_MPI_FABRICS", "UCX_NET_DEVICES", "OMPI_MCA_pml"})
        if (const auto setting = setting_of(run, process, variable))
            return setting->words + " limits MPI's choice of transport: remove it.";
    return "No variable of the job forces it. Look in the MPI's configuration files, or load an MPI that was built for "
           "this machine.";
}

}  // namespace

Findings tcp(const Evidence& evidence) {
    constexpr double min_bytes = 100'000;
    constexpr double saved = 0.8;
    double by_tcp = 0;
    double sent = 0;
    double within_nodes = 0;
    std::string fast_network = evidence.ranks.empty() ? "" : evidence.ranks.front().process->segment->node.fast_network;
    for (const RankTime& rank : evidence.ranks) {
        const Process& process = *rank.process;
        const model::World& world = evidence.run.worlds[process.world.value_or(0)];
        by_tcp += static_cast<double>(process.facts.tcp_sent_bytes);
        if (process.segment->node.fast_network.empty()) fast_network.clear();
        for (const model::Counter& counter : process.counters) {
            const auto bytes = static_cast<double>(counter.sent_bytes);
            const int peer = counter.cell.key;
            if (counter.cell.what == schema::Counted::sizes) sent += bytes;
            if (counter.cell.what == schema::Counted::messages && peer >= 0 && peer < world.size &&
                world.ranks[peer] != nullptr && world.ranks[peer]->segment->node_number == process.segment->node_number)
                within_nodes += bytes;
        }
    }
    const bool is_one_node = evidence.run.nodes.size() == 1 && has_all_ranks(evidence.run);
    // Connections are read now and then, so their count falls short. Between nodes TCP may be all that there is.
    const bool has_better = is_one_node || !fast_network.empty();
    const bool is_used =
        has_better ? by_tcp > 0.3 * sent : within_nodes > 0.3 * sent && by_tcp > sent - within_nodes / 2;
    if (!evidence.run.has_mpi || !evidence.run.range.is_all() || by_tcp < min_bytes || sent == 0 || !is_used) return {};
    const Calls calls = evidence.mean_calls(
        [](const format::Site& site) { return site.role != schema::Role::local && site.role != schema::Role::file; });
    const double saving =
        saved * evidence.cost_of_transfer(calls.time - calls.wait) * (has_better ? 1 : within_nodes / sent);
    if (!evidence.matters(saving)) return {};
    const bool is_within_nodes = is_one_node || fast_network.empty();
    return {
        {fmt::format("Messages go by TCP, though {} is available", is_within_nodes ? "shared memory" : fast_network),
         fmt::format("The ranks sent {} through MPI and at least {} through TCP, and transfers took {} per rank.",
                     table::format_size(sent), table::format_size(by_tcp),
                     table::format_duration(calls.time - calls.wait)),
         advice_on_tcp(evidence.run, *evidence.ranks.front().process, is_within_nodes), saving}};
}

const DeclaredRule tcp_rule({"tcp", tcp, "sites", "the MPI calls", 150,
                             "tiny_messages,tiny_collectives,barriers,late_partner,polling"});

}  // namespace parscope::analysis::rules
