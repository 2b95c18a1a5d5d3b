// The small file by which an OTF2 archive is named.
#pragma once

#include "import/importer.hpp"

namespace parscope::importing {

// The input itself if it is one, or those that lie in it if it is a folder.
std::vector<std::filesystem::path> anchors_in(const Input& input);

// Also true for the archive's other files, so that the error can name the right one.
bool is_part_of_otf2(const Input& input);

// Only a build without the OTF2 library has this.
[[noreturn]] void fail_without_otf2();

}  // namespace parscope::importing
