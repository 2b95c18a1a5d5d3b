#include "cli/options.hpp"

#include <fmt/core.h>

#include <charconv>
#include <sstream>

#include "analysis/selection/scope.hpp"
#include "error/error.hpp"

namespace parscope::cli {
namespace {

template <class Number>
std::optional<Number> number_in(std::string_view text) {
    text = text.substr(0, text.find_last_not_of(' ') + 1);
    text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
    Number number{};
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

Error unknown_option(const std::string& given, const Synopsis& synopsis) {
    Words names;
    for (const Option& known : synopsis.options)
        if (known.names.back().starts_with("--")) names.push_back(known.names.back());
    return unknown_name("option", given, names);
}

}  // namespace

Options::Options(const std::string& usage, const std::string& description) : synopsis_{usage, description} {
    add("-h,--help", "", "Print the options", [](const std::string&) {});
}

void Options::add(const std::string& names, const std::string& placeholder, const std::string& help, Keep keep) {
    synopsis_.options.push_back({list_in(names), placeholder, help});
    keeps_.push_back(std::move(keep));
}

void Options::flag(const std::string& names, bool& is_set, const std::string& help) {
    add(names, "", help, [&is_set](const std::string&) { is_set = true; });
}

void Options::value(const std::string& names, const std::string& placeholder, std::optional<std::string>& text,
                    const std::string& help) {
    add(names, placeholder, help, [&text](const std::string& given) { text = given; });
}

void Options::values(const std::string& names, const std::string& placeholder, Words& texts, const std::string& help) {
    add(names, placeholder, help, [&texts](const std::string& given) { texts.push_back(given); });
}

void Options::details(const char* sentences) {
    (synopsis_.options.size() == 1 ? synopsis_.details : synopsis_.options.back().details) = sentences;
}

void Options::choices(std::vector<Choice> known) { synopsis_.options.back().choices = std::move(known); }

std::optional<Words> Options::parse(const Words& words) { return parse(words, false); }
std::optional<Words> Options::parse_before_command(const Words& words) { return parse(words, true); }

std::optional<Words> Options::parse(const Words& words, bool ends_at_command) {
    Words others;
    bool have_ended = false;
    bool wants_help = false;
    for (size_t i = 0; i < words.size(); i++) {
        const std::string& word = words[i];
        if (!have_ended && word == "--") {
            have_ended = true;
        } else if (have_ended || word.size() < 2 || word[0] != '-') {
            others.push_back(word);
            have_ended |= ends_at_command;
        } else {
            const bool is_long = word[1] == '-';
            const std::string name = word.substr(0, is_long ? word.find('=') : 2);
            const Option* option = synopsis_.find(name);
            if (option == nullptr) throw unknown_option(is_long ? name : word, synopsis_);
            if (!option->needs_value() && word != name) throw unknown_option(word, synopsis_);
            std::string value = word != name ? word.substr(name.size() + (is_long ? 1 : 0))
                                : option->needs_value() && i + 1 < words.size() ? words[++i]
                                                                                : "";
            // A job script that was saved on Windows ends each line's last word in this.
            if (value.ends_with('\r')) value.pop_back();
            if (option->needs_value() && value.empty())
                throw Error(fmt::format("{} needs a value: {} {}", name, name, option->placeholder));
            keeps_[option - synopsis_.options.data()](value);
            wants_help |= option->names.back() == "--help";
        }
    }
    if (!wants_help) return others;
    give_help(synopsis_);
    return std::nullopt;
}

uint64_t whole_number(const std::string& option, const std::string& text, uint64_t min, uint64_t max) {
    const std::optional<uint64_t> number = number_in<uint64_t>(text);
    if (!number || *number < min || *number > max)
        throw Error(fmt::format("{} takes a whole number from {} to {}, not '{}'", option, min, max, text));
    return *number;
}

double positive_number(const std::string& option, const std::string& text) {
    constexpr double greatest = 1e300;
    const std::optional<double> number = number_in<double>(text);
    if (!number || !(*number > 0 && *number < greatest))
        throw Error(fmt::format("{} takes a number above 0, not '{}'", option, text));
    return *number;
}

Words list_in(const std::string& text, char separator) {
    constexpr const char* spaces = " \t\n\r\f\v";
    Words items;
    std::istringstream all(text);
    for (std::string item; getline(all, item, separator);)
        if (const size_t first = item.find_first_not_of(spaces); first != std::string::npos)
            items.push_back(item.substr(first, item.find_last_not_of(spaces) + 1 - first));
    return items;
}

void RankOption::add_to(Options& options) {
    options.value("--ranks", "0,4-7", text, "Only these ranks");
    options.details("A rank's children count with it.");
}

std::vector<std::pair<int, int>> RankOption::ranges() const {
    return text ? analysis::ranks_in(*text) : std::vector<std::pair<int, int>>();
}

void ScopeOptions::add_to(Options& options) {
    options.value("--from", "SECONDS", from, "Only what happened this long after the job began, or later");
    options.details(
        "Alone, `--from` and `--to` are widened to the snapshots around them, which are 0.1 s apart at first and later "
        "up to a twelfth of the job's age. A call that spans an end gives its time to both sides, and its count to the "
        "later. Options that select a part of the run together select what they have in common.");
    options.value("--to", "SECONDS", to, "Only what happened until then");
    options.value("--steps", "A-B", steps, "Only these time steps; also A, A-, all, or setup for what comes before");
    options.details(
        "Steps are counted from 1, as in the table `steps`. What the log lacks of them is shared out by time, and "
        "marked as an estimate.");
    options.value("--region", "NAME", region, "Only the time inside this region, phase or function");
    options.details(
        "A region goes by its name or its `path`. Without such a region it is the function or phase of that name, "
        "which may lack its class or module, and every number is then an estimate from samples.");
}

analysis::Scope ScopeOptions::scope() const {
    return {analysis::range_between(from, to), steps ? std::optional(analysis::steps_in(*steps)) : std::nullopt,
            region.value_or("")};
}

std::string run_named_by(const Words& words, const std::string& remedy) {
    if (words.size() > 1)
        throw Error(fmt::format("one run is expected, but '{}' follows '{}'", words[1], words[0]), remedy);
    return words.empty() ? model::newest_run().string() : words.front();
}

}  // namespace parscope::cli
