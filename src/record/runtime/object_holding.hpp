// Finds the program or library that an address lies in. It takes the lock of the loader's list.
#pragma once

#include <optional>

#include "record/runtime/linked_object.hpp"

namespace parscope::runtime {

inline std::optional<LinkedObject> object_holding(const void* address) {
    struct Search {
        const void* address;
        std::optional<LinkedObject> found;
    } search{address};
    dl_iterate_phdr(
        [](dl_phdr_info* loaded, size_t, void* data) {
            Search& wanted = *static_cast<Search*>(data);
            if (const LinkedObject object(*loaded); object.holds(wanted.address)) wanted.found = object;
            return int{wanted.found.has_value()};
        },
        &search);
    return search.found;
}

}  // namespace parscope::runtime
