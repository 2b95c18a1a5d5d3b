// Finds a declaration, such as a table's or a rule's, by its name.
#pragma once

#include <span>

#include "error/error.hpp"

namespace parscope::analysis {

// Throws for an unknown name. `kind` says what the items are.
template <class Item>
const Item& named(const char* kind, std::string_view name, std::span<const Item> items) {
    std::vector<std::string> names;
    for (const Item& item : items) {
        if (item.name == name) return item;
        names.emplace_back(item.name);
    }
    throw unknown_name(kind, name, names);
}

}  // namespace parscope::analysis
