// Finds the program or library that an address lies in. It takes the lock of the loader's list.
#pragma once

#include <optional>

#include "record/runtime/linked_object.hpp"

namespace parscope::runtime {

inline std::optional<LinkedObject> object_holding(const void* address) {
    std::optional<LinkedObject> found;
    find_loaded([&](const dl_phdr_info& loaded) {
        if (const LinkedObject object(loaded); object.holds(address)) found = object;
        return found.has_value();
    });
    return found;
}

}  // namespace parscope::runtime
