#include "record/collector/mapping.hpp"

#include <sys/stat.h>

#include <algorithm>

namespace parscope::collector {

std::unique_ptr<Mapping> Mapping::open(int memory) {
    struct stat status {};
    if (fstat(memory, &status) != 0 || status.st_size < 2 * off_t{channel::records_offset}) return nullptr;
    void* base = mmap(nullptr, status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
    if (base == MAP_FAILED) return nullptr;
    madvise(base, status.st_size, MADV_DONTDUMP);
    auto mapping = std::make_unique<Mapping>(static_cast<char*>(base), status.st_size);
    if (mapping->header().mark != channel::layout_mark) return nullptr;
    return mapping;
}

channel::RecordId Mapping::records() const {
    const size_t end = std::clamp<size_t>(header().buffers, channel::records_offset, size_);
    return std::min<size_t>(header().records.load(std::memory_order_acquire),
                            (end - channel::records_offset) / channel::record_size);
}

}  // namespace parscope::collector
