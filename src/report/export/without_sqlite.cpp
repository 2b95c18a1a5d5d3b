// Stands for sqlite.cpp in a build without SQLite.
#include "error/error.hpp"
#include "report/export/sqlite.hpp"

namespace parscope::interchange {

struct Database::Connection {};

Database::Database(const std::filesystem::path& /*path*/) {
    throw Error("this parscope was built without SQLite",
                "Install it (Debian: libsqlite3-dev) and build again, or use `parscope report --format csv`.");
}

Database::~Database() = default;
void Database::add(const std::string& /*name*/, const table::Table& /*rows*/) {}
void Database::finish() {}

}  // namespace parscope::interchange
