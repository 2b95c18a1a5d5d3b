#include "report/export/sqlite.hpp"

#include <fmt/core.h>
#include <sqlite3.h>

#include <algorithm>
#include <cstring>
#include <span>

#include "analysis/table/format.hpp"
#include "error/error.hpp"

namespace parscope::interchange {
namespace {

std::string sql_name(std::string_view name) {
    std::string quoted = "\"";
    for (const char letter : name) quoted.append(letter == '"' ? 2 : 1, letter);
    return quoted + '"';
}

const char* sql_type(table::Unit unit) {
    using enum table::Unit;
    return unit == text ? "TEXT" : unit == seconds || unit == share ? "REAL" : unit == number ? "NUMERIC" : "INTEGER";
}

std::string sql_list(std::string_view item, size_t count) {
    std::string list;
    for (size_t i = 0; i < count; i++) list.append(i == 0 ? "" : ",").append(item);
    return list;
}

// Values never pass through SQL's text. Many readers refuse a text that is not UTF-8.
int bind_value(sqlite3_stmt* statement, int place, const table::Value& value) {
    if (const auto* real = std::get_if<double>(&value)) return sqlite3_bind_double(statement, place, *real);
    if (const auto* whole = std::get_if<int64_t>(&value)) return sqlite3_bind_int64(statement, place, *whole);
    if (const auto* flag = std::get_if<bool>(&value)) return sqlite3_bind_int(statement, place, *flag ? 1 : 0);
    if (table::is_null(value)) return sqlite3_bind_null(statement, place);
    const std::string& text = table::text_in(value);
    if (std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; }))
        return sqlite3_bind_text64(statement, place, text.data(), text.size(), SQLITE_STATIC, SQLITE_UTF8);
    const std::string valid = table::as_utf8(text);
    return sqlite3_bind_text64(statement, place, valid.data(), valid.size(), SQLITE_TRANSIENT, SQLITE_UTF8);
}

}  // namespace

struct Database::Connection {
    std::unique_ptr<sqlite3, decltype(&sqlite3_close)> handle{nullptr, sqlite3_close};
    std::string last_table;

    void check(int result) const {
        if (result == SQLITE_OK || result == SQLITE_DONE) return;
        const int cause = (result & 0xff) == SQLITE_IOERR ? sqlite3_system_errno(handle.get()) : 0;
        throw Error(
            fmt::format("cannot write the database: {}", cause != 0 ? strerror(cause) : sqlite3_errmsg(handle.get())));
    }

    void perform(const std::string& sql) const {
        check(sqlite3_exec(handle.get(), sql.c_str(), nullptr, nullptr, nullptr));
    }

    // The number of rows is a multiple of `at_once`.
    void insert(std::span<const table::Row> rows, size_t at_once) const {
        if (rows.empty()) return;
        const std::string sql = fmt::format("INSERT INTO {} VALUES {}", sql_name(last_table),
                                            sql_list('(' + sql_list("?", rows.front().size()) + ')', at_once));
        sqlite3_stmt* statement = nullptr;
        check(sqlite3_prepare_v2(handle.get(), sql.c_str(), -1, &statement, nullptr));
        const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> owner(statement, sqlite3_finalize);
        for (; !rows.empty(); rows = rows.subspan(at_once)) {
            int place = 0;
            for (const table::Row& row : rows.first(at_once))
                for (const table::Value& value : row) check(bind_value(statement, ++place, value));
            check(sqlite3_step(statement));
            check(sqlite3_reset(statement));
        }
    }
};

Database::Database(const std::filesystem::path& path) : connection_(std::make_unique<Connection>()) {
    // A relative name could be taken for a URI. Nobody else knows of the file, and Lustre often has no locks.
    sqlite3* handle = nullptr;
    const int result = sqlite3_open_v2(absolute(path).c_str(), &handle,
                                       SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, "unix-none");
    connection_->handle.reset(handle);
    connection_->check(result);
    connection_->perform("PRAGMA page_size = 16384; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN");
}

Database::~Database() = default;

void Database::add(const std::string& name, const table::Table& rows) {
    constexpr size_t max_values = 999;  // in a statement, before SQLite 3.32
    if (name != connection_->last_table) {
        std::string columns;
        for (const table::Column& column : rows.columns)
            columns +=
                fmt::format("{}{} {}", columns.empty() ? "" : ", ", sql_name(column.name), sql_type(column.unit));
        connection_->perform(fmt::format("CREATE TABLE {} ({})", sql_name(name), columns));
        connection_->last_table = name;
    }
    const size_t at_once = std::max<size_t>(max_values / rows.columns.size(), 1);
    const std::span all(rows.rows);
    connection_->insert(all.first(all.size() - all.size() % at_once), at_once);
    connection_->insert(all.last(all.size() % at_once), 1);
}

void Database::finish() {
    connection_->perform("COMMIT");
    connection_->handle.reset();
}

}  // namespace parscope::interchange
