// Tables as bytes, from which they come back exactly as they were.
#pragma once

#include <map>
#include <optional>

#include "analysis/table/table.hpp"

namespace parscope::table {

using NamedTables = std::map<std::string, Table>;

std::string pack(const NamedTables& tables);

// Nothing if the bytes are no such tables.
std::optional<NamedTables> unpack(std::string_view bytes);

}  // namespace parscope::table
