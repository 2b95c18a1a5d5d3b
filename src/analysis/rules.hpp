// The rules that give advice. Each is a function with a declaration beside it. docs/findings.md says when each fires.
#pragma once

#include "analysis/analysis.hpp"
#include "analysis/table/format.hpp"

namespace parscope::analysis::rules {

// Times here are seconds.
struct Finding {
    std::string title;  // without a full stop
    std::string evidence;
    std::string advice;
    std::optional<double> saving;  // of wall time
    bool is_warning = false;       // it matters more than any saving

    // Where no saving is promised, the time that the cause itself takes, if that is known. Its symptoms are held
    // against that.
    std::optional<double> cost;
};
using Findings = std::vector<Finding>;

// Some calls of one rank's main MPI thread.
struct Calls {
    double count = 0;
    double time = 0;
    double wait = 0;
};

struct Crowd;
struct Delays;

// What many rules ask.
struct Evidence {
    explicit Evidence(const Query& asked);

    // Whether saving this much is worth the reader's while.
    bool matters(double saving) const { return saving >= 0.05 * span && saving >= 0.02; }

    // Likewise for waiting and queueing, of which a healthy run has some.
    bool stands_out(double saving) const { return saving >= usual_waiting() && matters(saving); }
    double usual_waiting() const { return 0.1 * span; }

    // The wall time that goes with so much of a rank's time in transfers, by the replay on an ideal network. That
    // counts the waiting that they cause, and leaves out what is hidden behind other ranks' work.
    double cost_of_transfer(double transfer) const;

    // How many ranks do at the same time what this one does. A pool's parent is alone.
    double side_by_side(const RankTime& rank) const { return rank.role == ProcessRole::parent ? 1 : chosen_at_once; }

    // The same among those whose samples the profile keeps, which stand for the others.
    double kept_side_by_side(const RankTime& rank) const;

    Calls calls(const RankTime& rank, const std::function<bool(const format::Site&)>& is_meant) const;

    // The mean over ranks.
    Calls mean_calls(const std::function<bool(const format::Site&)>& is_meant) const;

    const Query& query;
    const Run& run;
    std::vector<RankTime> ranks;
    double span = 0;
    double at_once = 1;  // how many ranks run side by side
    double chosen_at_once = 1;
    double imbalance = 0;  // the most computation of a rank, less the mean

    // Each is found by the first rule that needs it.
    mutable std::shared_ptr<const std::vector<Crowd>> crowds;
    mutable std::shared_ptr<const Delays> delays;
    mutable std::map<const Process*, std::map<FunctionId, double>> function_times;

private:
    mutable std::optional<double> kept_share_;
};

struct Rule {
    const char* name;
    Findings (*apply)(const Evidence&);
    const char* evidence_table;
    const char* evidence;  // what that table shows, as in "See the waits"
    int precedence;        // of findings that save the same, the one with the lower number comes first

    // A list of rules. Their findings are symptoms of this one's, and are left out unless they save far more.
    const char* explains = "";
};

// A constant of this type declares a rule as the program starts.
struct DeclaredRule {
    explicit DeclaredRule(const Rule& rule);
};

// By precedence.
std::span<const Rule> all_rules();

// Throws for an unknown name.
const Rule& rule_named(std::string_view name);

// "rank 1", "ranks 0-3, 7", or "12 ranks" if that would be long.
std::string format_ranks(const std::vector<int>& ranks);
std::string capitalised(std::string text);

}  // namespace parscope::analysis::rules
