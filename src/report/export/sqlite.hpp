// A new SQLite database, into which tables are written a batch of rows at a time.
#pragma once

#include <filesystem>
#include <memory>

#include "analysis/table/table.hpp"

namespace parscope::interchange {

// It keeps no journal, so the file is of no use unless `finish` has returned. Everything here throws if it cannot
// write.
class Database {
public:
    explicit Database(const std::filesystem::path& path);
    Database(const Database&) = delete;
    Database& operator=(const Database&) = delete;
    ~Database();

    // Makes the table `name`, unless that was the last to be written to, and adds the rows.
    void add(const std::string& name, const table::Table& rows);

    void finish();

private:
    struct Connection;
    std::unique_ptr<Connection> connection_;
};

}  // namespace parscope::interchange
