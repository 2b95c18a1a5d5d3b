#include "analysis/rules.hpp"

#include "error/error.hpp"

namespace parscope::analysis::rules {
namespace {

std::vector<Rule>& declared_rules() {
    static std::vector<Rule> rules;
    return rules;
}

}  // namespace

DeclaredRule::DeclaredRule(const Rule& rule) {
    declared_rules().insert(std::ranges::upper_bound(declared_rules(), rule.precedence, {}, &Rule::precedence), rule);
}

std::span<const Rule> all_rules() { return declared_rules(); }

const Rule& rule_named(std::string_view name) {
    const auto found = std::ranges::find(all_rules(), name, &Rule::name);
    if (found == all_rules().end()) throw Error(fmt::format("there is no rule '{}'", name));
    return *found;
}

}  // namespace parscope::analysis::rules
