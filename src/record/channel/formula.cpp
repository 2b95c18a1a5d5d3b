#include "record/channel/formula.hpp"

#include <cstdlib>

namespace parscope::channel {
namespace {

std::optional<int64_t> combine(char operation, int64_t a, int64_t b) {
    switch (operation) {
        case '+': return a + b;
        case '-': return a - b;
        case '*': return a * b;
        case '/': return b <= 0 ? 0 : a / b;
        default: return std::nullopt;
    }
}

}  // namespace

std::optional<int64_t> evaluate(const char* postfix, std::span<const uint64_t> terms) {
    constexpr size_t max_operands = 32;
    int64_t operands[max_operands];
    size_t depth = 0;
    for (const char* at = postfix; *at != '\0';) {
        const bool is_term = *at == 'N';
        if (*at == '|') {
            at++;
        } else if (is_term || (*at >= '0' && *at <= '9')) {
            char* end = nullptr;
            const uint64_t number = strtoull(is_term ? at + 1 : at, &end, 10);
            if (depth == max_operands || (is_term && number >= terms.size())) return std::nullopt;
            operands[depth++] = static_cast<int64_t>(is_term ? terms[number] : number);
            at = end;
        } else {
            const auto result = depth < 2 ? std::nullopt : combine(*at++, operands[depth - 2], operands[depth - 1]);
            if (!result) return std::nullopt;
            operands[--depth - 1] = *result;
        }
    }
    if (depth != 1) return std::nullopt;
    return operands[0];
}

}  // namespace parscope::channel
