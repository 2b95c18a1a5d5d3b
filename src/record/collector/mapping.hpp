// The collector's view of the memory that a process shares. The process may have written anything there, so every
// offset is checked.
#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <cstring>
#include <memory>
#include <string>

#include "record/channel/layout.hpp"

namespace parscope::collector {

class Mapping {
public:
    // Null if the memory is not what this build's runtime makes.
    static std::unique_ptr<Mapping> open(int memory);

    Mapping(char* base, size_t size) : base_(base), size_(size) {}
    Mapping(const Mapping&) = delete;
    Mapping& operator=(const Mapping&) = delete;
    ~Mapping() { munmap(base_, size_); }

    channel::Header& header() const { return *reinterpret_cast<channel::Header*>(base_); }

    // Null unless `count` of them lie inside.
    template <class T>
    T* at(uint64_t offset, uint64_t count = 1) const {
        const bool is_inside = offset >= channel::records_offset && offset <= size_ && offset % alignof(T) == 0 &&
                               count <= (size_ - offset) / sizeof(T);
        return is_inside ? reinterpret_cast<T*>(base_ + offset) : nullptr;
    }

    channel::RecordId records() const;

    // For an id below `records`.
    template <class Record>
    Record& record(channel::RecordId id) const {
        return *reinterpret_cast<Record*>(base_ + channel::records_offset + size_t{id} * channel::record_size);
    }

private:
    char* base_;
    size_t size_;
};

// Text in an array that may lack its end.
template <size_t size>
std::string text_in(const char (&array)[size]) {
    return {array, strnlen(array, size)};
}

}  // namespace parscope::collector
