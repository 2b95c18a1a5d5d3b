#include "record/symbols/cxx_name.hpp"

#include <cxxabi.h>

#include <cctype>
#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <memory>

#include "record/symbols/text.hpp"

namespace parscope::symbols {
namespace {

constexpr size_t npos = std::string_view::npos;
constexpr size_t max_template_arguments = 24;

bool is_word_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

// Clang counts unnamed types from $_0. One that is called, or is a template's argument, is taken for a lambda.
void spell_lambdas_as_gcc(std::string& text) {
    for (size_t at = 0; (at = text.find("$_", at)) != npos; at++) {
        if (at > 0 && is_word_character(text[at - 1])) continue;
        uint32_t number = 0;
        const auto [end, error] = std::from_chars(text.data() + at + 2, text.data() + text.size(), number);
        const size_t length = end - text.data() - at;
        const std::string_view rest = std::string_view(text).substr(at + length);
        if (error == std::errc() && (rest.starts_with("::operator()") || rest.find_first_of(",>& ") == 0))
            text.replace(at, length, "{lambda#" + std::to_string(uint64_t{number} + 1) + '}');
    }
}

std::string without_noise(std::string_view signature) {
    std::string text(signature);
    replace_each(text, "(anonymous namespace)::", "");
    replace_each(text, "__cxx11::", "");
    replace_each(text, "std::__1::", "std::");
    for (size_t at = 0, end = 0; (at = text.find("[abi:", at)) != npos && (end = text.find(']', at)) != npos;)
        text.erase(at, end + 1 - at);
    spell_lambdas_as_gcc(text);
    return text;
}

// The length of "operator" and its sign, if `text` starts with them; only of the keyword, if words follow it.
size_t operator_length(std::string_view text) {
    std::string_view rest = text;
    if (!take_prefix(rest, "operator") || rest.empty() || is_word_character(rest.front())) return 0;
    // Longer signs come before those that they start with.
    for (const char* sign : {"()", "[]", "<=>", "<<=", ">>=", "->*", "<<", ">>", "<=", ">=", "->", "<", ">"})
        if (take_prefix(rest, sign)) break;
    return text.size() - rest.size();
}

// The length of the group that `text` opens, or npos where it does not close.
size_t bracket_length(std::string_view text, char open, char close) {
    int depth = 0;
    for (size_t i = 0; i < text.size(); i++) {
        if (text[i] == open) depth++;
        if (text[i] == close && --depth == 0) return i + 1;
    }
    return npos;
}

// The same for template arguments, among which < and > may also be operators.
size_t arguments_length(std::string_view text) {
    int depth = 0;
    for (size_t i = 0; i < text.size();) {
        size_t step = i > 0 && !is_word_character(text[i - 1]) ? operator_length(text.substr(i)) : 0;
        if (text[i] == '(') {
            step = bracket_length(text.substr(i), '(', ')');
            if (step == npos) break;
            // The demangler writes (a)<(b) and (a)>=(b), but puts (a)>(b) in parentheses of its own.
            std::string_view after = text.substr(i + step);
            for (const char* sign : {"<<", "<=", "<", ">=", "->"})
                if (take_prefix(after, sign)) break;
            if (after.starts_with(">>(")) after.remove_prefix(2);
            step = text.size() - after.size() - i;
        } else if (text[i] == '<') {
            depth++;
        } else if (text[i] == '>' && --depth == 0) {
            return i + 1;
        }
        i += step == 0 ? 1 : step;
    }
    return npos;
}

// Each of these takes one part off the front of `rest` and adds to `name` what is worth keeping of it.

bool take_template_arguments(std::string_view& rest, std::string& name) {
    const size_t length = arguments_length(rest);
    if (length == npos) return false;
    std::string arguments(rest.substr(0, length));
    for (size_t at = 0; (at = arguments.find(" >", at)) != npos;) arguments.erase(at, 1);
    if (name.ends_with('<')) name += ' ';
    name += arguments.size() > max_template_arguments + 2 ? "<...>" : arguments;
    rest.remove_prefix(length);
    return true;
}

bool take_parameters(std::string_view& rest) {
    const size_t length = bracket_length(rest, '(', ')');
    if (length == npos) return false;
    rest.remove_prefix(length);
    for (const char* qualifier : {" const", " volatile", " restrict", " &&", " &"}) take_prefix(rest, qualifier);
    return true;
}

bool take_unnamed_type(std::string_view& rest, std::string& name) {
    const size_t length = bracket_length(rest, '{', '}');
    if (length == npos) return false;
    const std::string_view type = rest.substr(0, length);
    rest.remove_prefix(length);
    if (!type.starts_with("{lambda")) {
        name += type;
        return true;
    }
    const size_t number = type.rfind('#');
    name.append("{lambda").append(number == npos ? "}" : type.substr(number));
    take_prefix(rest, "::operator()");
    return true;
}

bool take_operator(std::string_view& rest, std::string& name) {
    const size_t length = operator_length(rest);
    name += rest.substr(0, length);
    rest.remove_prefix(length);
    // In `operator new`, a conversion or a literal, spaces do not end a return type.
    const bool has_words = name.ends_with("operator") && (rest.starts_with(' ') || rest.starts_with('"'));
    while (has_words && !rest.empty() && rest.front() != '(') {
        if (rest.front() == '<') {
            if (!take_template_arguments(rest, name)) return false;
        } else {
            name += rest.front();
            rest.remove_prefix(1);
        }
    }
    if (rest.starts_with(" <")) rest.remove_prefix(1);
    return true;
}

bool take_part(std::string_view& rest, std::string& name) {
    if ((name.empty() || !is_word_character(name.back())) && operator_length(rest) > 0)
        return take_operator(rest, name);
    // A function that returns a function pointer has its name inside the return type.
    if (name.empty() && (take_prefix(rest, "(*") || take_prefix(rest, "(&"))) return true;
    const char first = rest.front();
    if (first == '<') return take_template_arguments(rest, name);
    if (first == '(') return take_parameters(rest);
    if (first == '{') return take_unnamed_type(rest, name);
    rest.remove_prefix(first == ')' ? rest.size() : 1);
    if (first == ' ') {
        name.clear();  // it was a return type, or "virtual thunk to"
    } else if (first != ')') {
        name += first;
    }
    return true;
}

// The demangler refuses symbols of over 1,024 characters, which expression templates reach. Their start is plain.
std::string leading_names(std::string_view symbol) {
    std::string_view rest = symbol.substr(2);
    for (const char* code : {"Z", "N", "K", "L"}) take_prefix(rest, code);
    std::string name = take_prefix(rest, "St") ? "std" : "";
    for (size_t length = 0;; rest.remove_prefix(length)) {
        const auto [digits_end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), length);
        rest.remove_prefix(digits_end - rest.data());
        if (error != std::errc() || length > rest.size()) break;
        if (!rest.starts_with("_GLOBAL__N")) name.append(name.empty() ? "" : "::").append(rest.substr(0, length));
    }
    return name.empty() || !rest.starts_with('I') ? std::string(symbol) : name + "<...>";
}

}  // namespace

std::string shorten_cxx(std::string_view signature) {
    std::string text = without_noise(signature);
    std::string name;
    for (std::string_view rest = text; !rest.empty();)
        if (!take_part(rest, name)) return text;
    return name.empty() ? text : name;
}

std::string cxx_name(std::string_view symbol) {
    const std::unique_ptr<char, decltype(&std::free)> demangled(
        abi::__cxa_demangle(std::string(symbol).c_str(), nullptr, nullptr, nullptr), std::free);
    if (!demangled) return leading_names(symbol);
    const std::string_view signature = demangled.get();
    // "TLS init function for x" and its like are not x.
    const size_t subject = symbol.starts_with("_ZT") || symbol.starts_with("_ZG") ? signature.find(" for ") : npos;
    if (subject == npos) return shorten_cxx(signature);
    return std::string(signature.substr(0, subject + 5)) + shorten_cxx(signature.substr(subject + 5));
}

}  // namespace parscope::symbols
