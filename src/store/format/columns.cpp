#include "store/format/columns.hpp"

#include <algorithm>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

namespace parscope::format {

std::string join_columns(std::span<const ColumnWriter> columns) {
    std::string message;
    protozero::pbf_writer out(message);
    uint32_t tag = 1;
    for (const ColumnWriter& column : columns) {
        if (!column.bytes().empty()) out.add_bytes(tag, column.bytes().data(), column.bytes().size());
        tag++;
    }
    return message;
}

void split_columns(std::string_view message, std::span<ColumnReader> columns) {
    std::ranges::fill(columns, ColumnReader());
    try {
        for (protozero::pbf_reader in(message.data(), message.size()); in.next();) {
            if (in.tag() > columns.size() || in.wire_type() != protozero::pbf_wire_type::length_delimited) {
                in.skip();
                continue;
            }
            ColumnReader& column = columns[in.tag() - 1];  // reading the field may clear its tag
            const protozero::data_view bytes = in.get_view();
            column = ColumnReader({bytes.data(), bytes.size()});
        }
    } catch (const protozero::exception&) {
        std::ranges::fill(columns, ColumnReader());
    }
}

}  // namespace parscope::format
