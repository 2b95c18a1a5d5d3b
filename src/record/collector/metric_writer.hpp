// The entries of a process or a node, and how their figures have changed since they were last put into the log.
#pragma once

#include <cstddef>
#include <deque>
#include <span>

#include "record/channel/form.hpp"
#include "record/collector/intern_tables.hpp"

namespace parscope::collector {

class LedgerWriter {
public:
    explicit LedgerWriter(Catalogue& catalogue) : catalogue_(catalogue) {}

    // Returns its number.
    uint32_t add(const format::Entry& described);

    // Eight bytes for each. They stay where they are.
    std::span<std::byte> bytes_of(uint32_t number) { return entries_[number - 1].figures; }

    // The collector's own entry with these texts, made if need be.
    template <class Figures>
    Figures& figures(std::vector<std::string> texts = {}, std::optional<uint32_t> thread = {}) {
        const uint32_t form = catalogue_.form(Figures::form);
        const auto [known, is_new] = own_.try_emplace({form, thread, texts});
        if (is_new) known->second = add({.form = form, .thread = thread, .texts = std::move(texts)});
        return *reinterpret_cast<Figures*>(bytes_of(known->second).data());
    }

    // Calls `visit(described, figures)` for each entry of one form, a probe's too, as it was last read.
    template <class Figures, class Visit>
    void for_each(Visit visit) const {
        const uint32_t form = catalogue_.known_form(Figures::form);
        for (size_t i = 0, count = entries_.size(); i < count; i++)
            if (entries_[i].described.form == form)
                visit(entries_[i].described, *reinterpret_cast<const Figures*>(entries_[i].figures.data()));
    }

    void copy_to(format::Ledger& update) const;
    void commit();

private:
    struct Kept {
        format::Entry described;
        std::vector<std::byte> figures;
        std::vector<std::byte> committed;
    };

    Catalogue& catalogue_;
    std::deque<Kept> entries_;
    size_t committed_entries_ = 0;
    std::map<std::tuple<uint32_t, std::optional<uint32_t>, std::vector<std::string>>, uint32_t> own_;
};

}  // namespace parscope::collector
