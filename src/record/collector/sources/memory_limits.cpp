#include "record/collector/sources/memory_limits.hpp"

#include <algorithm>
#include <sstream>

#include "record/collector/kernel_text.hpp"
#include "record/collector/sources/mounts.hpp"

namespace parscope::collector {
namespace {

bool lists_memory(const std::string& controllers) {
    return (',' + controllers + ',').find(",memory,") != std::string::npos;
}

}  // namespace

MemoryLimits::MemoryLimits(std::string root)
    : root_(std::move(root)), node_bytes_(kibibytes_after(text_of(root_ + "/proc/meminfo", 256), "MemTotal:")) {
    for (const Mount& mount : parse_mounts(text_of(root_ + "/proc/self/mountinfo", size_t{4} << 20))) {
        const bool is_unified = mount.type == "cgroup2";
        if (is_unified || (mount.type == "cgroup" && lists_memory(mount.options)))
            hierarchies_.push_back({mount.top == "/" ? "" : mount.top, root_ + mount.path, is_unified});
    }
}

// Each line is number:controllers:group, and the unified hierarchy's has no controllers.
void MemoryLimits::add_those_of(const std::string& memberships) {
    std::istringstream lines(memberships);
    for (std::string number, controllers, name;
         std::getline(lines, number, ':') && std::getline(lines, controllers, ':') && std::getline(lines, name);)
        for (const Hierarchy& hierarchy : hierarchies_)
            if (hierarchy.is_unified ? controllers.empty() : lists_memory(controllers))
                add(hierarchy, name == "/" ? "" : name);
}

void MemoryLimits::add(const Hierarchy& hierarchy, std::string name) {
    for (; (name + '/').starts_with(hierarchy.top + '/'); name.erase(name.rfind('/'))) {
        Group group{hierarchy.folder + name.substr(hierarchy.top.size()), hierarchy.is_unified};
        if (!looked_at_.insert(group.folder).second) return;
        const MemoryUse use = group.read(name);
        group.earlier_kills = use.kills;
        if (use.limit != 0 && use.limit < node_bytes_) groups_.emplace(name.empty() ? "/" : name, group);
        if (name.empty()) return;
    }
}

// The limit is 0 where there is none.
MemoryUse MemoryLimits::Group::read(const std::string& name) const {
    const auto file = [&](const char* unified, const char* legacy) {
        return '\n' + text_of(folder + "/memory." + (is_unified ? unified : legacy));
    };
    MemoryUse use{name, number_in(file("max", "limit_in_bytes"))};
    if (use.limit == 0) return use;
    const uint64_t charged = number_in(file("current", "usage_in_bytes"));
    const std::string stat = file("stat", "stat");
    const std::string start = is_unified ? "\n" : "\ntotal_";
    const uint64_t cached =
        number_in(line_after(stat, start + "active_file ")) + number_in(line_after(stat, start + "inactive_file "));
    use.used = charged - std::min(cached, charged);
    use.kills =
        std::max(number_in(line_after(file("events", "oom_control"), "\noom_kill ")), earlier_kills) - earlier_kills;
    return use;
}

std::vector<MemoryUse> MemoryLimits::read() const {
    std::vector<MemoryUse> uses;
    const std::string node = text_of(root_ + "/proc/meminfo", 256);
    if (node.find("MemAvailable:") != std::string::npos)
        uses.push_back({"", node_bytes_, node_bytes_ - std::min(kibibytes_after(node, "MemAvailable:"), node_bytes_)});
    for (const auto& [name, group] : groups_)
        if (MemoryUse use = group.read(name); use.limit != 0) uses.push_back(std::move(use));
    return uses;
}

}  // namespace parscope::collector
