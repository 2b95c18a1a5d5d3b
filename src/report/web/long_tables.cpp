#include "report/web/long_tables.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "analysis/table/order.hpp"
#include "analysis/table/selection.hpp"

namespace parscope::web {
namespace {

std::set<size_t> first_in_any_order(const table::Table& table, size_t count) {
    std::set<size_t> first;
    std::vector<size_t> numbers(table.rows.size());
    const auto last = numbers.begin() + static_cast<ptrdiff_t>(count);
    for (size_t column = 0; column < table.columns.size(); column++) {
        for (const bool is_descending : {false, true}) {
            std::iota(numbers.begin(), numbers.end(), 0);
            std::partial_sort(numbers.begin(), last, numbers.end(), [&](size_t a, size_t b) {
                const table::Value &one = table.rows[a][column], &other = table.rows[b][column];
                return one == other ? a < b : table::is_before(one, other, is_descending);
            });
            first.insert(numbers.begin(), last);
        }
    }
    return first;
}

}  // namespace

Json cut_long_table(table::Table& table, const std::string& name, size_t max_rows, WholeTables* wholes) {
    constexpr size_t max_whole_rows = 200'000;  // a browser needs about a kilobyte for each
    constexpr size_t rows_for_a_sure_one = 50;
    const bool is_cut = table.rows.size() > max_rows;
    table::sort_rows(table);
    if (!is_cut) return {};
    const bool is_sent = wholes != nullptr && table.rows.size() <= max_whole_rows;
    if (is_sent) (*wholes)['-' + name] = packed(json(table).text);

    // A tree keeps its heaviest rows, and not its first.
    const size_t sure = table.weight.empty() ? max_rows / rows_for_a_sure_one : 0;
    table::Table ends{.columns = table.columns};
    for (const size_t number : first_in_any_order(table, sure))
        if (number >= max_rows) ends.rows.push_back(table.rows[number]);
    table::select_rows(table, {.top = max_rows});
    return object({{"whole", is_sent ? json('-' + name) : Json()}, {"ends", json(ends)}, {"sure", whole(sure)}});
}

}  // namespace parscope::web
