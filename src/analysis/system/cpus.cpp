#include <fmt/core.h>

#include <set>

#include "analysis/columns.hpp"
#include "analysis/system/cpu_list.hpp"
#include "analysis/system/tables.hpp"
#include "schema/system.hpp"

namespace parscope::analysis::tables {
namespace {

using Cpu = model::Row<schema::Cpu>;
using Cpus = std::vector<const Cpu*>;
using Hardware = model::Row<schema::Hardware>;

// Those of a node's CPUs that are in a list such as "0-3,8".
Cpus listed_cpus(const Cpus& all, const std::string& list) {
    Cpus listed;
    for (const auto& [first, last] : cpu_ranges(list))
        for (const Cpu* cpu : all)
            if (first <= cpu->number && cpu->number <= last) listed.push_back(cpu);
    return listed;
}

// A process that the collector never saw tells it as it exits.
std::string binding_of(const Process& process, uint32_t thread) {
    const auto* exit = process.last<schema::Exit>();
    if (thread == 0 && exit != nullptr && !exit->cpus.empty()) return exit->cpus;
    const auto found = process.threads.find(thread);
    return found == process.threads.end() ? "" : found->second.facts.cpus;
}

class CpusTable {
public:
    explicit CpusTable(const Query& query) : query_(query) {
        table_.columns = {{"node"},
                          {"kind"},
                          {"name"},
                          {"model"},
                          {"cpus"},
                          count_column("cores"),
                          {"numa_nodes"},
                          count_column("count"),
                          bytes_column("size_bytes"),
                          count_column("mhz"),
                          count_column("most_mhz"),
                          count_column("megabits"),
                          hidden(id_column("core")),
                          hidden(id_column("package")),
                          hidden(id_column("world")),
                          hidden(id_column("rank"))};
        if (query.by == table::By::thread) table_.columns.push_back(hidden(id_column("thread")));
    }

    void add_node(const std::string& name, const model::Segment& segment, const std::vector<const Process*>& ranks) {
        node_ = name;
        cpus_ = segment.metrics<schema::Cpu>().listed();
        parts_ = segment.metrics<schema::Hardware>().listed();
        if (query_.by <= table::By::node)
            for (const Hardware* part : parts_) add_part(*part);
        for (const Process* rank : ranks) {
            add_binding(*rank, 0);
            for (const auto& [number, thread] : rank->threads)
                if (number != 0 && query_.by == table::By::thread) add_binding(*rank, number);
        }
        if (query_.by != table::By::node) return;
        for (const Cpu* cpu : cpus_)
            add("cpu", cpu->name, {cpu},
                {{"core", integer_or_null(cpu->core)}, {"package", integer_or_null(cpu->package)}});
    }

    Table finish() {
        if (table_.rows.empty()) table_.note = "This run has no record of its hardware.";
        return std::move(table_);
    }

private:
    using Values = std::vector<std::pair<std::string, Value>>;

    static Value positive(auto number) { return number > 0 ? integer(number) : Value(); }

    static Values describe(const Cpus& cpus) {
        std::vector<int> numbers;
        std::vector<int> numa_nodes;
        std::set<int64_t> cores;
        double mhz = 0;
        int64_t max_mhz = 0;
        for (const Cpu* cpu : cpus) {
            numbers.push_back(static_cast<int>(cpu->number));
            if (cpu->numa_node) numa_nodes.push_back(static_cast<int>(*cpu->numa_node));
            if (cpu->core) cores.insert(*cpu->core);
            mhz += static_cast<double>(cpu->mhz.value_or(0));
            max_mhz = std::max(max_mhz, cpu->most_mhz.value_or(0));
        }
        const auto list = [](const std::vector<int>& all) {
            std::string text = table::ranges(all);
            std::erase(text, ' ');
            return text_or_null(text);
        };
        return {{"cpus", list(numbers)},
                {"cores", positive(cores.size())},
                {"numa_nodes", list(numa_nodes)},
                {"mhz", positive(mhz / std::max(static_cast<double>(cpus.size()), 1.0))},
                {"most_mhz", positive(max_mhz)}};
    }

    // `values` replace what is said of `cpus`.
    void add(const std::string& kind, const std::string& name, const Cpus& cpus, const Values& values) {
        Row row{node_, kind, name};
        row.resize(table_.columns.size());
        for (const Values& some : {describe(cpus), values})
            for (const auto& [column, value] : some) row[table_.position(column)] = value;
        table_.rows.push_back(std::move(row));
    }

    void add_part(const Hardware& part) {
        const std::string& kind = part.kind;
        Values values{{"model", text_or_null(part.model)},
                      {"cpus", text_or_null(part.cpus)},
                      {"count", kind == "cache" ? integer(part.count) : Value()},
                      {"size_bytes", integer_or_null(part.size)},
                      {"megabits", integer_or_null(part.megabits)}};
        if (part.numa_node) values.emplace_back("numa_nodes", std::to_string(*part.numa_node));
        add(kind, part.name, kind == "processor" ? listed_cpus(cpus_, part.cpus) : Cpus(), values);
    }

    void add_binding(const Process& process, uint32_t thread) {
        const std::string list = binding_of(process, thread);
        const Cpus allowed = listed_cpus(cpus_, list);
        Values values{{"cpus", text_or_null(list)},
                      {"world", integer_or_null(process.world)},
                      {"rank", integer_or_null(process.rank)}};
        for (const Hardware* part : parts_)
            if (query_.by >= table::By::rank && part->kind == "processor" && !listed_cpus(allowed, part->cpus).empty())
                values.emplace_back("model", text_or_null(part->model));
        std::string name = fmt::format("rank {}", process.rank.value_or(0));
        if (query_.run().worlds.size() > 1) name += fmt::format(" of world {}", process.world.value_or(0));
        if (query_.by == table::By::thread) {
            values.emplace_back("thread", integer(thread));
            name += fmt::format(", thread {}", thread);
        }
        add("binding", name, allowed, values);
    }

    const Query& query_;
    Table table_;
    std::string node_;
    Cpus cpus_;
    std::vector<const Hardware*> parts_;
};

}  // namespace

Table cpus(const Query& query) {
    const Run& run = query.run();
    std::vector<const model::Segment*> described(run.nodes.size());
    std::vector<std::vector<const Process*>> ranks(run.nodes.size());
    for (const model::Segment& segment : run.segments)
        if (!segment.metrics<schema::Cpu>().empty()) described[segment.node_number] = &segment;
    for (const RankTime& rank : query.rank_times()) ranks[rank.process->segment->node_number].push_back(rank.process);
    CpusTable result(query);
    for (size_t node = 0; node < described.size(); node++)
        if (described[node] != nullptr && (query.ranks.empty() || !ranks[node].empty()))
            result.add_node(run.nodes[node], *described[node], ranks[node]);
    return result.finish();
}

constexpr table::TableMeaning about_cpus{
    .rows =
        "A row for each part of each node's hardware, and for each rank's CPU affinity. `--by rank` gives only the "
        "affinity, `--by thread` that of each thread, and `--by node` adds each logical CPU. A column that does not "
        "apply to a row's kind is null.",
    .columns = {
        meanings::node,
        meanings::world,
        meanings::rank,
        {"kind", "text",
         "What the row describes.\n"
         "`processor`: a package, or socket.\n"
         "`cache`: the caches of one level and size.\n"
         "`memory`: a NUMA node.\n"
         "`network`: a device that is up.\n"
         "`binding`: the CPU affinity of a rank or a thread, and so its pinning.\n"
         "`cpu`: a logical CPU."},
        {"name", "text", "The part, or the rank."},
        {"model", "text", "A processor's model, how many CPUs share a cache, or a network device's link and driver."},
        {"cpus", "text",
         "The logical CPUs that it has, that are near it, or that the rank may run on, as a list such as `0-3,8`."},
        {"cores", "count", "The cores of those CPUs. The hardware threads of one core count once."},
        {"numa_nodes", "text", "The NUMA nodes of those CPUs, or the one that is nearest to a device."},
        {"count", "count", "How many such caches the node has."},
        {"size_bytes", "bytes", "The size of each cache, or the memory of a NUMA node."},
        {"mhz", "MHz",
         "The mean of the CPUs' latest speeds, which are read every 5 s. Without a driver for frequencies, as in a "
         "virtual machine, it is what `/proc/cpuinfo` said at the start."},
        {"most_mhz", "MHz", "The highest speed that they can reach."},
        {"megabits", "Mbit/s", "The speed of a network device's link."},
        {"core", "id", "A logical CPU's core."},
        {"package", "id", "A logical CPU's package."}}};

const DeclaredTable cpus_table(
    {.name = "cpus",
     .description = "Processors, caches, NUMA nodes, network devices and each rank's binding",
     .about = about_cpus,
     .make = cpus,
     .takes_by = true,
     .on_page = {Page::cpus}});

}  // namespace parscope::analysis::tables
