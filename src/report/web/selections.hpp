// The pages' tables for some ranks, steps, seconds or a region. A server makes any on request. A folder or a file holds
// the few that are most likely to be wanted.
#pragma once

#include <list>

#include "report/web/contents.hpp"
#include "report/web/loaded_run.hpp"

namespace parscope::web {

// As the address has it, which is as the options of these names are written.
struct Choice {
    std::string ranks, steps, from, to, region;
    std::string run;  // not empty for the run that `view --against` names

    // Its parts, one a line, are its key. In a name that is spelled in hexadecimal digits.
    static Choice spelled(std::string_view digits);
    std::string key() const;
};

// What the tables of these ranks are about. `asked` is the range that the reader gave.
Json about(const analysis::Query& query, model::Range asked);

class Selections {
public:
    // A choice replaces what `scope` has of its kind.
    Selections(format::Path run, analysis::Scope scope, format::Path other_run)
        : run_(std::move(run)), other_run_(std::move(other_run)), scope_(std::move(scope)) {}

    // A part's contents, with what they are about, or else why there is no such selection. `whole` is the run without
    // a choice, in the edition of that number.
    Json contents(const Choice& choice, Part part, const analysis::Analysis& whole, uint64_t edition, Limits limits);

    // For a server: that packed, or one of its whole tables, by a name that ends in `ending`, which spells the choice.
    std::optional<std::string> find(const std::string& name, std::string_view ending, Part part,
                                    const analysis::Analysis& whole, uint64_t edition, Limits limits);

    struct Stored {
        std::vector<Json> keys;
        std::string data;  // packed
    };

    // As many as fit in so many bytes and a few seconds. The tables of `whole` have taken `cost_s` to make.
    Stored store(const analysis::Analysis& whole, Limits limits, size_t room, double cost_s);

private:
    analysis::Scope scope_of(const Choice& choice) const;
    const analysis::Analysis& analysis_of(const Choice& choice, const analysis::Analysis& whole, uint64_t edition);

    format::Path run_;
    format::Path other_run_;
    analysis::Scope scope_;
    std::map<std::string, std::string> made_;
    std::list<std::pair<std::string, std::unique_ptr<const LoadedRun>>> latest_;  // the last used first
};

}  // namespace parscope::web
