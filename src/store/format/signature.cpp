#include "store/format/signature.hpp"

#include "schema/record.hpp"

namespace parscope::format {

std::optional<Form> parse_signature(std::string_view signature) {
    enum { name, labels, span_kinds, kept, metrics, count };
    std::vector<std::vector<std::string>> parts(1);
    for (size_t at = 0, end = 0; at < signature.size(); at = end + 1) {
        end = std::min(signature.find_first_of(" ,|", at), signature.size());
        if (end > at) parts.back().emplace_back(signature.substr(at, end - at));
        if (signature.substr(end).starts_with('|')) parts.emplace_back();
    }
    if (parts.size() != count || parts[name].size() != 1 || parts[kept].size() != 1 ||
        parts[metrics].size() > schema::max_metrics)
        return std::nullopt;
    Form form{parts[name][0], parts[labels], parts[span_kinds], {}, {}, parts[kept][0] == "history"};
    for (const std::string& metric : parts[metrics]) {
        form.kinds.push_back(static_cast<schema::FigureKind>(metric.front() - '0'));
        form.figures.push_back(metric.substr(1));
    }
    return form;
}

}  // namespace parscope::format
