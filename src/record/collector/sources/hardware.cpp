#include "record/collector/sources/hardware.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cmath>
#include <map>
#include <memory>

#include "record/collector/kernel_text.hpp"

#ifdef PARSCOPE_HAS_HWLOC
#include <hwloc.h>
#endif

namespace parscope::collector {
namespace {

// Each CPU's paragraph of /proc/cpuinfo.
class CpuInfo {
public:
    CpuInfo() {
        const std::string text = text_of("/proc/cpuinfo", size_t{4} << 20);
        for (size_t at = 0, end = 0; (end = text.find("\n\n", at)) != std::string::npos; at = end + 2) {
            const std::string paragraph = '\n' + text.substr(at, end - at);
            if (paragraph.starts_with("\nprocessor"))
                paragraphs_[static_cast<int64_t>(number_in(line_after(paragraph, ":")))] = paragraph;
        }
    }

    std::string field(int64_t cpu, const std::string& name) const {
        const auto found = paragraphs_.find(cpu);
        return found == paragraphs_.end() ? "" : line_after(line_after(found->second, '\n' + name), ":");
    }

    int64_t mhz(int64_t cpu) const { return std::llround(atof(field(cpu, "cpu MHz").c_str())); }

private:
    std::map<int64_t, std::string> paragraphs_;
};

#ifdef PARSCOPE_HAS_HWLOC
std::string cpu_list(hwloc_const_bitmap_t set) {
    std::string list(hwloc_bitmap_list_snprintf(nullptr, 0, set), '\0');
    hwloc_bitmap_list_snprintf(list.data(), list.size() + 1, set);
    return list;
}

template <class Visit>
void for_each_object(hwloc_topology_t topology, hwloc_obj_type_t type, Visit visit) {
    for (hwloc_obj_t object = nullptr; (object = hwloc_get_next_obj_by_type(topology, type, object)) != nullptr;)
        visit(object);
}

int64_t number_of_object(hwloc_obj_t object) {
    return object->os_index != HWLOC_UNKNOWN_INDEX ? object->os_index : object->logical_index;
}

// Arm's processors have no name, only these numbers.
std::string model_of(hwloc_obj_t package) {
    if (const char* model = hwloc_obj_get_info_by_name(package, "CPUModel")) return model;
    const char* implementer = hwloc_obj_get_info_by_name(package, "CPUImplementer");
    const char* part = hwloc_obj_get_info_by_name(package, "CPUPart");
    return implementer != nullptr && part != nullptr ? fmt::format("implementer {}, part {}", implementer, part) : "";
}

void add_caches(hwloc_topology_t topology, std::vector<Part>& parts) {
    for (const auto& [type, name] : {std::pair{HWLOC_OBJ_L1CACHE, "L1d"},
                                     {HWLOC_OBJ_L1ICACHE, "L1i"},
                                     {HWLOC_OBJ_L2CACHE, "L2"},
                                     {HWLOC_OBJ_L3CACHE, "L3"},
                                     {HWLOC_OBJ_L4CACHE, "L4"}}) {
        std::map<std::pair<int64_t, int>, int64_t> counts;
        for_each_object(topology, type, [&](hwloc_obj_t cache) {
            counts[{cache->attr->cache.size, hwloc_bitmap_weight(cache->cpuset)}]++;
        });
        for (const auto& [shape, count] : counts)
            parts.push_back({"cache", name, fmt::format("for {} CPU{}", shape.second, shape.second == 1 ? "" : "s"), "",
                             count, shape.first});
    }
}

Hardware hardware_in(hwloc_topology_t topology) {
    const CpuInfo info;
    Hardware hardware;
    for_each_object(topology, HWLOC_OBJ_PU, [&](hwloc_obj_t unit) {
        hwloc_obj_t core = hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_CORE, unit);
        hwloc_obj_t package = hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_PACKAGE, unit);
        hardware.cpus.push_back({unit->os_index, core != nullptr ? int64_t{core->logical_index} : -1,
                                 package != nullptr ? number_of_object(package) : -1, hwloc_bitmap_first(unit->nodeset),
                                 info.mhz(unit->os_index)});
    });
    for_each_object(topology, HWLOC_OBJ_PACKAGE, [&](hwloc_obj_t package) {
        hardware.parts.push_back({"processor", fmt::format("package {}", number_of_object(package)), model_of(package),
                                  cpu_list(package->cpuset)});
    });
    add_caches(topology, hardware.parts);
    for_each_object(topology, HWLOC_OBJ_NUMANODE, [&](hwloc_obj_t node) {
        hardware.parts.push_back({"memory", fmt::format("NUMA node {}", node->os_index),
                                  node->subtype != nullptr ? node->subtype : "", cpu_list(node->cpuset), 1,
                                  static_cast<int64_t>(node->attr->numanode.local_memory), node->os_index});
    });
    return hardware;
}
#endif

}  // namespace

Hardware describe_hardware_plainly() {
    const CpuInfo info;
    Hardware hardware;
    std::map<std::string, int64_t> cores;
    std::map<int64_t, Part> packages;
    for (int64_t cpu = 0, cpus = sysconf(_SC_NPROCESSORS_CONF); cpu < cpus; cpu++) {
        const std::string folder = fmt::format("/sys/devices/system/cpu/cpu{}/topology/", cpu);
        const std::string siblings = first_line_of(folder + "thread_siblings_list");
        if (siblings.empty()) continue;  // it is offline
        const int64_t package = atoi(text_of(folder + "physical_package_id").c_str());
        hardware.cpus.push_back(
            {cpu, cores.try_emplace(siblings, cores.size()).first->second, package, -1, info.mhz(cpu)});
        packages.try_emplace(package,
                             Part{"processor", fmt::format("package {}", package), info.field(cpu, "model name"),
                                  first_line_of(folder + "core_siblings_list")});
    }
    for (const auto& [number, package] : packages) hardware.parts.push_back(package);
    hardware.parts.push_back({"memory", "all", "", "", 1, sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)});
    return hardware;
}

// Its plug-ins would wake GPUs and look for displays.
void prepare_hwloc() { setenv("HWLOC_PLUGINS_PATH", "", 1); }

Hardware describe_hardware() {
#ifdef PARSCOPE_HAS_HWLOC
    hwloc_topology_t topology = nullptr;
    if (hwloc_topology_init(&topology) == 0) {
        const std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)> owner(topology,
                                                                                       hwloc_topology_destroy);
        hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_WHOLE_SYSTEM);
#if HWLOC_API_VERSION >= 0x20100
        // It would take a turn on each of the job's CPUs.
        hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
#endif
        hwloc_topology_set_icache_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_ALL);
        if (hwloc_topology_load(topology) == 0) return hardware_in(topology);
    }
#endif
    return describe_hardware_plainly();
}

}  // namespace parscope::collector
