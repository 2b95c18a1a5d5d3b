// A command's options. Their values are kept as text, so that each mistake gets a message of parscope's own.
#pragma once

#include <functional>
#include <optional>

#include "cli/synopsis.hpp"
#include "schema/units.hpp"

namespace parscope::analysis {
struct Scope;
}

namespace parscope::cli {

class Options {
public:
    Options(const std::string& usage, const std::string& description);

    // `names` such as "-o,--output".
    void flag(const std::string& names, bool& is_set, const std::string& help);
    void value(const std::string& names, const std::string& placeholder, std::optional<std::string>& text,
               const std::string& help);

    // One that may be given many times.
    void values(const std::string& names, const std::string& placeholder, Words& texts, const std::string& help);

    // More about the option that was added last, or before the first about the command. --help leaves that out.
    void details(const char* sentences);

    // The values of the option that was added last, for completion and the manual page. The command checks them itself.
    void choices(std::vector<Choice> known);

    // From a list of things with a `name`.
    template <class Item>
    void choices(const auto& items, const char* Item::*description) {
        for (const Item& item : items) synopsis_.options.back().choices.push_back({item.name, item.*description});
    }

    // These return the other words, or nothing if help was asked for and printed. For the second, options end at the
    // first other word.
    std::optional<Words> parse(const Words& words);
    std::optional<Words> parse_before_command(const Words& words);

private:
    std::optional<Words> parse(const Words& words, bool ends_at_command);

    using Keep = std::function<void(const std::string&)>;
    void add(const std::string& names, const std::string& placeholder, const std::string& help, Keep keep);

    Synopsis synopsis_;
    std::vector<Keep> keeps_;  // one for each of its options
};

uint64_t whole_number(const std::string& option, const std::string& text, uint64_t min, uint64_t max);
double positive_number(const std::string& option, const std::string& text);

// Spaces around the items do not count.
Words list_in(const std::string& text, char separator = ',');

// --ranks, such as "0,4-7".
struct RankOption {
    void add_to(Options& options);
    std::vector<std::pair<int, int>> ranges() const;  // none if it was not given

    std::optional<std::string> text;
};

// --from, --to, --steps and --region.
struct ScopeOptions {
    void add_to(Options& options);
    analysis::Scope scope() const;

    std::optional<std::string> from, to, steps, region;
};

// The one that `words` names, or else the newest here. `remedy` is for the error if they are several.
std::string run_named_by(const Words& words, const std::string& remedy = {});

}  // namespace parscope::cli
