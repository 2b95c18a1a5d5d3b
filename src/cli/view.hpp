// What `parscope run` needs of the pages: a process that keeps them up to date beside the job.
#pragma once

#include "cli/options.hpp"
#include "record/launch/launch.hpp"

namespace parscope::cli {

// The options that `run` and `view` share.
struct PageOptions {
    std::optional<std::string> folder, update;
    Words links;
    bool has_source = false, has_no_source = false;

    void add_to(Options& options);

    // These throw for a bad one. The links include those of PARSCOPE_LINKS.
    std::optional<double> update_s() const;
    Words checked_links() const;
    bool shows_source(bool is_served) const;
};

// Has the request start that process, if pages are wanted.
void arrange_pages(const PageOptions& settings, launch::Request& request);

// Has that process write the pages now, if there is one, and waits for it. A scheduler may kill it once the job is
// over.
void finish_pages(const format::Path& run);

}  // namespace parscope::cli
