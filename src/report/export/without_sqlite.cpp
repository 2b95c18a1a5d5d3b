// Stands for sqlite.cpp in a build without SQLite.
#include "error/error.hpp"
#include "report/export/sqlite.hpp"

namespace parscope::exporting {

void write_sqlite(const analysis::Query& /*query*/, const format::Path& /*path*/) {
    throw Error("this parscope was built without SQLite",
                "Install it (Debian: libsqlite3-dev) and build again, or use `parscope report --format csv`.");
}

}  // namespace parscope::exporting
