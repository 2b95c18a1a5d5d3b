#include "store/model/metrics.hpp"

#include <algorithm>
#include <cmath>

namespace parscope::model {
namespace {

size_t place_among(const std::vector<std::string>& names, std::string_view name) {
    return std::ranges::find(names, name) - names.begin();
}

const std::string& text_at(const std::vector<std::string>& texts, size_t place) {
    static const std::string none;
    return place < texts.size() ? texts[place] : none;
}

}  // namespace

double Figures::operator[](std::string_view name) const {
    const size_t place = place_among(form->figures, name);
    return place < values.size() && !std::isnan(values[place]) ? values[place] : 0;
}

std::optional<Nanoseconds> Figures::moment(std::string_view name) const {
    const size_t place = place_among(form->figures, name);
    if (place >= values.size() || std::isnan(values[place])) return std::nullopt;
    return std::llround(values[place]);
}

const std::string& Entry::text(std::string_view name) const {
    const size_t place = place_among(form->texts, name);
    return text_at(texts, place < form->texts.size() ? place : texts.size());
}

const std::string& Entry::label(uint32_t place) const { return text_at(form->labels, place); }

std::vector<const Entry*> Ledger::of(std::string_view subject) const {
    std::vector<const Entry*> found;
    for (const Entry& entry : entries)
        if (entry.is(subject)) found.push_back(&entry);
    return found;
}

}  // namespace parscope::model
