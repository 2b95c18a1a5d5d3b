#include "analysis/table/packing.hpp"

#include "analysis/table/format.hpp"

namespace parscope::table {
namespace {

// It either writes or reads, so that one function lists a struct's fields for both.
class TablePacker {
public:
    TablePacker() = default;
    explicit TablePacker(std::string_view bytes) : reads_(true), in_(bytes) {}

    template <class... Things>
    void operator()(Things&... things) {
        (pass(things), ...);
    }

    bool has_read_all() const { return fits_ && in_.empty(); }

    std::string out;

private:
    void pass_bytes(void* place, size_t size) {
        if (!reads_) {
            out.append(static_cast<const char*>(place), size);
        } else if (fits_ &= size <= in_.size(); fits_) {
            in_.remove_prefix(in_.copy(static_cast<char*>(place), size));
        }
    }

    // One of so many `choices`.
    template <class Choice>
    void pass_choice(Choice& choice, size_t choices) {
        auto byte = static_cast<uint8_t>(choice);
        pass_bytes(&byte, 1);
        fits_ &= byte < choices;
        if (reads_ && fits_) choice = static_cast<Choice>(byte);
    }

    size_t pass_size(size_t size) {
        auto stored = static_cast<uint32_t>(size);
        pass_bytes(&stored, sizeof stored);
        fits_ &= !reads_ || stored <= in_.size();
        return fits_ ? stored : 0;
    }

    void pass(std::monostate& /*null*/) {}
    void pass(bool& flag) { pass_choice(flag, 2); }
    void pass(int64_t& number) { pass_bytes(&number, sizeof number); }
    void pass(size_t& number) { pass_bytes(&number, sizeof number); }
    void pass(double& number) { pass_bytes(&number, sizeof number); }

    void pass(std::string& text) {
        text.resize(pass_size(text.size()));
        pass_bytes(text.data(), text.size());
    }

    // Unlike a value, it is printed as it is.
    void pass_label(std::string& text) {
        pass(text);
        fits_ &= printable(text) == text;
    }

    template <class Item>
    void pass(std::vector<Item>& items) {
        for (size_t i = 0, size = pass_size(items.size()); i < size && fits_; i++)
            pass(reads_ ? items.emplace_back() : items[i]);
    }

    void pass(Value& value) {
        static const Row blanks = {null, false, int64_t{0}, 0.0, std::string()};
        size_t type = value.index();
        pass_choice(type, blanks.size());
        if (reads_) value = blanks[type];
        std::visit([this](auto& held) { pass(held); }, value);
    }

    void pass(Column& column) {
        pass_label(column.name);
        pass_label(column.note);
        pass_choice(column.unit, static_cast<size_t>(Unit::number) + 1);
        pass_choice(column.combine, static_cast<size_t>(Combine::latest) + 1);
        (*this)(column.estimated_if, column.is_shown, column.is_searched);
    }

    void pass(Order& order) { (*this)(order.column, order.is_descending); }

    void pass(std::pair<std::string, Table>& named) {
        Table& table = named.second;
        (*this)(named.first, table.columns, table.rows, table.order, table.weight, table.indented, table.rows_left_out);
        pass_label(table.note);
        for (const Row& row : table.rows) fits_ &= row.size() == table.columns.size();
    }

    bool reads_ = false;
    bool fits_ = true;
    std::string_view in_;
};

}  // namespace

std::string pack(const NamedTables& tables) {
    std::vector<std::pair<std::string, Table>> listed(tables.begin(), tables.end());
    TablePacker packer;
    packer(listed);
    return std::move(packer.out);
}

std::optional<NamedTables> unpack(std::string_view bytes) {
    std::vector<std::pair<std::string, Table>> listed;
    TablePacker packer(bytes);
    packer(listed);
    if (!packer.has_read_all()) return std::nullopt;
    return NamedTables(std::move_iterator(listed.begin()), std::move_iterator(listed.end()));
}

}  // namespace parscope::table
