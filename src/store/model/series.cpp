#include "store/model/series.hpp"

#include <deque>

#include "store/format/signature.hpp"

namespace parscope::model {
namespace {

std::deque<RecordType>& declared_types() {
    static std::deque<RecordType> types;
    return types;
}

size_t place_among(const std::vector<std::string>& names, const std::string& name) {
    return std::ranges::find(names, name) - names.begin();
}

}  // namespace

const RecordType* declare_record_type(RecordType type) { return &declared_types().emplace_back(std::move(type)); }

StoredType bind_record_type(format::Form form) {
    form.figures.resize(form.kinds.size());
    StoredType stored{form};
    const auto type = std::ranges::find_if(
        declared_types(), [&](const RecordType& each) { return each.signature.starts_with(form.subject + '|'); });
    if (type == declared_types().end()) return stored;
    const format::Form declared = *format::parse_signature(type->signature);
    for (const std::string& label : declared.texts) stored.label_places.push_back(place_among(form.texts, label));
    for (size_t i = 0; i < declared.figures.size(); i++) {
        const size_t place = place_among(form.figures, declared.figures[i]);
        if (place == form.figures.size() ? !type->may_be_absent[i] : form.kinds[place] != declared.kinds[i])
            return stored;
        stored.metric_places.push_back(place);
    }
    stored.declared = &*type;
    return stored;
}

}  // namespace parscope::model
