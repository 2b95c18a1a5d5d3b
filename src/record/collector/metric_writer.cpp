#include "record/collector/metric_writer.hpp"

#include <cstring>
#include <protozero/varint.hpp>

#include "store/format/secrets.hpp"

namespace parscope::collector {

uint32_t MetricWriter::add(const format::Entry& described) {
    const format::Form& type = intern_tables_.described_type(described.form);
    const std::vector<std::byte> zeros(type.kinds.size() * sizeof(uint64_t));
    series_.push_back({format::masked_series(type, described), zeros, zeros});
    series_.back().described.texts.resize(type.texts.size());
    series_.back().metrics.reserve(1);  // a series without metrics needs an address too
    return series_.size();
}

std::byte* MetricWriter::own_metrics(const format::Entry& described) {
    const auto [known, is_new] = own_.try_emplace({described.form, described.thread, described.texts});
    if (is_new) known->second = add(described);
    return bytes_of(known->second).data();
}

void MetricWriter::copy_to(format::Ledger& update) const {
    const auto word = [](const std::vector<std::byte>& bytes, size_t offset) {
        uint64_t value = 0;
        memcpy(&value, &bytes[offset], sizeof value);
        return value;
    };
    for (size_t i = 0; i < series_.size(); i++) {
        const Series& series = series_[i];
        if (i >= committed_series_) update.entries.push_back(series.described);
        if (series.metrics.empty() ||
            memcmp(series.metrics.data(), series.committed.data(), series.metrics.size()) == 0)
            continue;
        update.changes.push_back(i + 1);
        for (size_t offset = 0; offset < series.metrics.size(); offset += sizeof(uint64_t))
            update.changes.push_back(protozero::encode_zigzag64(
                static_cast<int64_t>(word(series.metrics, offset) - word(series.committed, offset))));
    }
}

void MetricWriter::commit() {
    committed_series_ = series_.size();
    for (Series& series : series_) series.committed = series.metrics;
}

}  // namespace parscope::collector
