// Finds all the runs under a folder, and reads the listing of each. It writes into none of them.
#pragma once

#include <functional>

#include "analysis/table/table.hpp"
#include "store/format/folder.hpp"

namespace parscope::compare {

struct Listed {
    std::string path;
    std::string owner;
    table::Table listing;
};

struct Survey {
    std::vector<Listed> runs;
    std::vector<std::string> unreadable;  // a sentence for each
};

// A run that has no stored listing is analysed, and `tell_work` first hears how many those are. What that gives is
// remembered in the file `cache`, unless that is empty. It throws if the folder cannot be read.
Survey survey_of(const format::Path& folder, const format::Path& cache, const std::function<void(size_t)>& tell_work);

}  // namespace parscope::compare
