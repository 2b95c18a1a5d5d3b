// The pages as files: a folder that is kept up to date, or one file to send.
#pragma once

#include <chrono>

#include "report/web/website.hpp"

namespace parscope::web {

class Folder {
public:
    // Makes it. Throws if that fails, or if it has an index.html that is not parscope's.
    static void prepare(const format::Path& path);

    // Takes it over from whoever wrote there before.
    Folder(format::Path path, Website& site);

    // Writes the new parts and then the state that names them. What that replaces stays until the next time, for
    // readers that are in the middle of loading.
    void write();

    // Writes the state again, if a heartbeat is due.
    void beat();

    // Whether it has been removed, or another parscope has taken it over.
    bool is_lost() const;

private:
    void remove_stale();

    format::Path path_;
    format::Path data_;
    Website& site_;
    std::vector<std::string> written_;
    std::vector<std::string> stale_;
    bool has_index_ = false;
    bool has_all_parts_ = false;
    std::chrono::steady_clock::time_point written_at_;
};

// These write the front end with its data in it, replace only a page of parscope's, and return the size.
size_t write_page(const format::Path& path, const std::vector<std::pair<std::string, std::string>>& packed_by_name);
size_t write_single_file(const format::Path& path, Website& site);

}  // namespace parscope::web
