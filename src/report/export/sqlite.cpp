#include "report/export/sqlite.hpp"

#include <fmt/core.h>
#include <sqlite3.h>

#include <algorithm>
#include <cstring>
#include <span>

#include "analysis/conveyor.hpp"
#include "analysis/table/format.hpp"
#include "analysis/table/selection.hpp"
#include "analysis/tables.hpp"
#include "error/error.hpp"
#include "import/progress_bar.hpp"

namespace parscope::exporting {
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

class Database {
public:
    explicit Database(const std::filesystem::path& path) {
        // A relative name could be taken for a URI. Nobody else knows of the file, and Lustre often has no locks.
        sqlite3* opened = nullptr;
        const int result =
            sqlite3_open_v2(absolute(path).c_str(), &opened,
                            SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, "unix-none");
        handle_.reset(opened);
        check(result);
        perform("PRAGMA page_size = 16384; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN");
    }

    // Makes the table `name`, unless that was the last to be written to, and adds the rows.
    void add(const std::string& name, const table::Table& rows) {
        constexpr size_t max_values = 999;  // in a statement, before SQLite 3.32
        if (name != last_table_) {
            many_rows_.reset();
            one_row_.reset();
            std::string columns;
            for (const table::Column& column : rows.columns)
                columns +=
                    fmt::format("{}{} {}", columns.empty() ? "" : ", ", sql_name(column.name), sql_type(column.unit));
            perform(fmt::format("CREATE TABLE {} ({})", sql_name(name), columns));
            last_table_ = name;
        }
        const size_t at_once = std::max<size_t>(max_values / rows.columns.size(), 1);
        const std::span all(rows.rows);
        insert(all.first(all.size() - all.size() % at_once), at_once, many_rows_);
        insert(all.last(all.size() % at_once), 1, one_row_);
    }

    void finish() {
        many_rows_.reset();
        one_row_.reset();
        perform("COMMIT");
        handle_.reset();
    }

private:
    using Statement = std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)>;

    void check(int result) const {
        if (result == SQLITE_OK || result == SQLITE_DONE) return;
        const int cause = (result & 0xff) == SQLITE_IOERR ? sqlite3_system_errno(handle_.get()) : 0;
        throw Error(
            fmt::format("cannot write the database: {}", cause != 0 ? strerror(cause) : sqlite3_errmsg(handle_.get())));
    }

    void perform(const std::string& sql) const {
        check(sqlite3_exec(handle_.get(), sql.c_str(), nullptr, nullptr, nullptr));
    }

    // The number of rows is a multiple of `at_once`.
    void insert(std::span<const table::Row> rows, size_t at_once, Statement& prepared) const {
        if (rows.empty()) return;
        sqlite3_stmt* statement = prepared.get();
        if (statement == nullptr) {
            const std::string sql = fmt::format("INSERT INTO {} VALUES {}", sql_name(last_table_),
                                                sql_list('(' + sql_list("?", rows.front().size()) + ')', at_once));
            check(sqlite3_prepare_v2(handle_.get(), sql.c_str(), -1, &statement, nullptr));
            prepared.reset(statement);
        }
        for (; !rows.empty(); rows = rows.subspan(at_once)) {
            int place = 0;
            for (const table::Row& row : rows.first(at_once))
                for (const table::Value& value : row) check(bind_value(statement, ++place, value));
            check(sqlite3_step(statement));
            check(sqlite3_reset(statement));
        }
    }

    std::unique_ptr<sqlite3, decltype(&sqlite3_close)> handle_{nullptr, sqlite3_close};
    std::string last_table_;
    Statement many_rows_{nullptr, sqlite3_finalize};  // these insert into that table
    Statement one_row_{nullptr, sqlite3_finalize};
};

uint64_t logged_in(const analysis::Query& query) {
    uint64_t count = 0;
    for (const model::Process* process : query.processes())
        for (const auto& [number, thread] : process->threads)
            for (const auto* blocks : {&thread.events, &thread.spans})
                for (const model::StoredBlock& block : *blocks) count += block.count;
    return count;
}

}  // namespace

void write_sqlite(const analysis::Query& query, const format::Path& path) {
    Database database(path);
    importing::ProgressBar bar("Writing", logged_in(query));
    table::Table about{{{"name"}, {"description"}, {"note"}}};
    const auto write = [&](const analysis::TableKind& kind, const std::string& name, table::By by) {
        analysis::Conveyor<table::Table> batches([&](const table::Table& rows) { database.add(name, rows); });
        const auto drain = [&](table::Table& rows) {
            bar.advance(rows.rows.size());
            table::Table batch{rows.columns, std::move(rows.rows)};
            batches.put(batch);
            rows.rows = std::move(batch.rows);
            rows.rows.clear();
        };
        table::Table rest = kind({query.analysis, by, query.ranks, drain});
        batches.finish();
        table::sort_rows(rest);
        database.add(name, rest);
        about.rows.push_back({name, kind.description, table::text_or_null(rest.note)});
    };
    for (const analysis::TableKind& kind : analysis::table_kinds()) {
        const table::By split = query.by == table::By::nothing ? table::By::rank : query.by;
        write(kind, kind.name, kind.takes_by ? split : table::By::nothing);
        // What is no rank's, such as the hardware or the launcher's time, is only in these.
        if (kind.takes_by) write(kind, std::string(kind.name) + "_job", table::By::nothing);
    }
    database.add("about", about);
    database.finish();
}

}  // namespace parscope::exporting
