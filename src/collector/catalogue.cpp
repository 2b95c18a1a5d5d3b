#include "collector/catalogue.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <utility>

namespace parscope::collector {
namespace {

constexpr int address_bits = 48;
constexpr size_t most_binaries = (1U << 16) - 1;

// The program's own file stays within reach after it is deleted, and any file inside a container.
std::string path_through(int pid, const std::string& path) {
    std::string program = fmt::format("/proc/{}/exe", pid);
    std::error_code error;
    const std::string target = std::filesystem::read_symlink(program, error);
    if (target == path || target == path + " (deleted)") return program;
    return path.starts_with('/') && !std::filesystem::exists(path, error) ? fmt::format("/proc/{}/root{}", pid, path)
                                                                          : "";
}

}  // namespace

uint32_t Catalogue::binary(const format::Binary& described, int pid) {
    if (binaries_.size() >= most_binaries) return 0;
    const auto [entry, is_new] = binaries_.try_emplace(
        {described.path, described.build_id, described.size, described.modified_ns}, binaries_.size() + 1);
    if (is_new) {
        new_.binaries.push_back(described);
        names_.push_back(std::make_shared<symbols::Names>(
            symbols::Binary{described.path, described.build_id, described.size, described.modified_ns},
            path_through(pid, described.path)));
        const symbols::Names::State state = names_.back()->state();
        if (state == symbols::Names::State::missing || state == symbols::Names::State::changed) unreadable_binaries_++;
    }
    return entry->second;
}

uint32_t Catalogue::location(uint32_t binary, uint64_t address) {
    if (binary == 0) return 0;
    const auto [entry, is_new] =
        locations_.try_emplace(uint64_t{binary} << address_bits | address, locations_.size() + 1);
    if (is_new) {
        new_.location_binaries.push_back(binary);
        new_.location_addresses.push_back(address);
        unasked_.push_back({entry->second, names_[binary - 1], address});
    }
    return entry->second;
}

uint32_t Catalogue::stack(uint32_t parent, uint32_t location) {
    const auto [entry, is_new] = stacks_.try_emplace(uint64_t{parent} << 32 | location, stacks_.size() + 1);
    if (is_new) {
        new_.stack_parents.push_back(parent);
        new_.stack_locations.push_back(location);
    }
    return entry->second;
}

uint32_t Catalogue::site(const format::Site& described) {
    const auto [entry, is_new] = sites_.try_emplace({described.function, described.location}, sites_.size() + 1);
    if (is_new) new_.sites.push_back(described);
    return entry->second;
}

void Catalogue::name_locations() { namer_.ask(std::exchange(unasked_, {})); }

format::Update Catalogue::definitions() {
    namer_.take(new_.names);
    return new_;
}

}  // namespace parscope::collector
