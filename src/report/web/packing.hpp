// How data travels to the pages. All of it is compressed and then spelled in base 64, so that no text of the program's
// is ever part of a script or of the HTML.
#pragma once

#include "analysis/table/json.hpp"

namespace parscope::web {

using table::Json;
using table::json;
using table::object;
using table::whole;

Json json(const table::Table& table);

// `tight` takes ten times as long, and finds what repeats megabytes apart.
enum class Packing : uint8_t { fast, tight };
std::string packed(std::string_view bytes, Packing packing = Packing::fast);

// Beside the page. It holds the scripts.
inline constexpr const char* data_folder = "parscope-data";

// What a page loads by a script element, which works from file:// too.
std::string as_script(const std::string& name, const std::string& packed_data);

}  // namespace parscope::web
