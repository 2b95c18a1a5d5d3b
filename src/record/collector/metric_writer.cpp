#include "record/collector/metric_writer.hpp"

#include <cstring>
#include <protozero/varint.hpp>

#include "store/format/secrets.hpp"

namespace parscope::collector {

uint32_t LedgerWriter::add(const format::Entry& described) {
    const format::Form& form = catalogue_.described_form(described.form);
    const std::vector<std::byte> zeros(form.figures.size() * sizeof(uint64_t));
    entries_.push_back({format::masked_entry(form, described), zeros, zeros});
    entries_.back().figures.reserve(1);  // a form without figures needs an address too
    return entries_.size();
}

void LedgerWriter::copy_to(format::Ledger& update) const {
    const auto word = [](const std::vector<std::byte>& bytes, size_t offset) {
        uint64_t value = 0;
        memcpy(&value, &bytes[offset], sizeof value);
        return value;
    };
    for (size_t i = 0; i < entries_.size(); i++) {
        const Kept& entry = entries_[i];
        if (i >= committed_entries_) update.entries.push_back(entry.described);
        if (entry.figures.empty() || memcmp(entry.figures.data(), entry.committed.data(), entry.figures.size()) == 0)
            continue;
        update.changes.push_back(i + 1);
        for (size_t offset = 0; offset < entry.figures.size(); offset += sizeof(uint64_t))
            update.changes.push_back(protozero::encode_zigzag64(
                static_cast<int64_t>(word(entry.figures, offset) - word(entry.committed, offset))));
    }
}

void LedgerWriter::commit() {
    committed_entries_ = entries_.size();
    for (Kept& entry : entries_) entry.committed = entry.figures;
}

}  // namespace parscope::collector
