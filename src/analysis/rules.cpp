#include "analysis/rules.hpp"

#include "analysis/named.hpp"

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

const Rule& rule_named(std::string_view name) { return named("rule", name, all_rules()); }

}  // namespace parscope::analysis::rules
