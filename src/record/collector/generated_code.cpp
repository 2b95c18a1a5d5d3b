#include "record/collector/generated_code.hpp"

#include "record/channel/hash.hpp"
#include "record/clock/clock.hpp"
#include "record/generated/jit_interface.hpp"

namespace parscope::collector {
namespace {

constexpr size_t max_addresses = 100'000;

std::vector<symbols::Frame> unknown_code() { return {{std::string(symbols::generated_module) + " (unknown code)"}}; }

}  // namespace

LocationId GeneratedCode::named(const std::vector<symbols::Frame>& frames) {
    return intern_tables_.named_location(schema::CodeKind::generated, symbols::generated_module, frames);
}

LocationId GeneratedCode::registered_location(channel::CodeAddress address) {
    if (const auto known = registered_.find(address); known != registered_.end()) return known->second;
    const auto section = sections_.find(channel::section_number(address));
    if (section == sections_.end()) return named(unknown_code());
    const channel::ObjectRecord& record = section->second;
    std::unique_ptr<symbols::Names>& names = objects_[record.object];
    if (!names) {
        const char* start = mapping_.at<char>(record.object, record.object_size);
        const bool is_there = start != nullptr && record.object_size <= generated::max_object_size;
        std::vector<char> bytes(start, start + (is_there ? record.object_size : 0));
        symbols::link_as_loaded(bytes, loops_);
        names = symbols::Names::of_generated(std::move(bytes), loops_);
    }
    return registered_[address] = named(names->at(record.base + channel::section_offset(address)));
}

void GeneratedCode::add(const channel::PerfMapRecord& record) {
    if (map_path_.empty()) map_ = symbols::PerfMap({record.stale_size, record.stale_hash});
    map_path_ = generated::MapPath(record.pid).text;
    map_sizes_[record.time] = record.size;
    is_map_behind_ = true;
}

void GeneratedCode::read_map() {
    is_map_behind_ = false;
    const std::optional<Descriptor> inside = intern_tables_.in_container(pid_, map_path_);
    if (!map_.read(inside ? path_of(*inside) : map_path_, inside.has_value())) return;
    mapped_.clear();
    std::erase_if(awaited_, [&](const auto& awaited) {
        const std::optional<symbols::Frame> frame = map_.at(awaited.first, 0);
        if (frame) intern_tables_.symbolizer().tell(awaited.second, {*frame});
        return frame.has_value();
    });
}

LocationId GeneratedCode::mapped_location(uint64_t address, Ticks time) {
    if (is_map_behind_) read_map();
    const auto later = map_sizes_.upper_bound(time);
    const uint64_t size = later == map_sizes_.begin() ? 0 : std::prev(later)->second;
    if (const auto known = mapped_.find(address); known != mapped_.end() && known->second.map_size == size)
        return known->second.location;
    if (mapped_.size() == max_addresses) mapped_.clear();
    if (const std::optional<symbols::Frame> frame = map_.at(address, size))
        return (mapped_[address] = {size, named({*frame})}).location;
    if (awaited_.size() == max_addresses && !awaited_.contains(address)) return named(unknown_code());
    const auto [awaited, is_new] = awaited_.try_emplace(address);
    // Its number must be like no other process's, on any node.
    if (is_new)
        awaited->second = intern_tables_.awaited_location(schema::CodeKind::generated, symbols::generated_module,
                                                          channel::mix(channel::mix(clock::wall(), pid_), address));
    return awaited->second;
}

void GeneratedCode::name_awaited(bool is_last) {
    if (awaited_.empty()) return;
    read_map();
    if (!is_last) return;
    for (const auto& [address, location] : std::exchange(awaited_, {}))
        intern_tables_.symbolizer().tell(location, unknown_code());
}

}  // namespace parscope::collector
