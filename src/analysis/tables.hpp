// How a table is declared, beside the function that makes it, and how it is found by its name. Commands, pages and
// exports all go by these declarations.
#pragma once

#include "analysis/analysis.hpp"
#include "analysis/common_meanings.hpp"
#include "schema/probes.hpp"

namespace parscope::analysis {

// In the order of the pages' menu. The timeline stands for the tables of single events, which are not sent.
enum class Page : uint8_t {
    main,
    performance,
    calls,
    code,
    communication,
    timeline,
    cpus,
    gpus,
    memory,
    disks,
    files,
    software,
    parameters,
    usage
};

// When the pages get a table: at each update, at each quick one too, or when its page is opened.
enum class Load : uint8_t { usual, live, on_demand };

// How many of its rows they get: the top ones, three times as many for a tree, or all that can be drawn.
enum class Length : uint8_t { top, tree, whole };

struct OnPage {
    Page page = Page::main;
    Load load = Load::usual;
    Length length = Length::top;
    bool has_node_view = false;
    bool has_rank_view = true;     // where the table takes --by
    const char* totals = nullptr;  // a list of columns, up to which the page also gets it summed
};

// What the export for Prometheus takes of a table, as lists of columns.
struct Gauges {
    // A centre keeps every series of every job, so tables that grow with the program are cut.
    static constexpr size_t top_rows = 20;

    const char* labels = "";
    const char* values = "";
    size_t max_rows = 0;
};

struct TableKind {
    const char* name;
    const char* description;
    table::TableMeaning about;
    table::Table (*make)(const Query&);
    Basis basis = Basis::records;  // it decides which caveat is shown with the table
    bool takes_by = false;
    OnPage on_page;
    Gauges gauges;
    bool keeps_note = false;             // what it says without rows is true of an imported run too
    std::optional<schema::Probe> probe;  // without which it has no rows

    table::Table operator()(const Query& query) const;
};

// A constant of this type declares a table as the program starts.
struct DeclaredTable {
    explicit DeclaredTable(const TableKind& kind);
};

// By page, and then by name.
std::span<const TableKind> table_kinds();

// Throws for an unknown name.
const TableKind& table_kind(const std::string& name);

}  // namespace parscope::analysis
