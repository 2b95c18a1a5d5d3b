#include "analysis/compare/explanation.hpp"

#include <fmt/format.h>

#include <cmath>

#include "analysis/code/names.hpp"
#include "analysis/table/format.hpp"

namespace parscope::compare {
namespace {

using table::format_duration;

// Two runs of one program differ by about this much.
constexpr double min_change = 0.02;

// The function in which the busiest rank's lead over the mean changed most, in the direction of `sign`.
std::string format_balance(const Comparison& comparison, double sign) {
    const Number& before = comparison.first().factor_values[Factor::load_balance];
    const Number& after = comparison.last().factor_values[Factor::load_balance];
    if (!before || !after || (*before - *after) * sign < min_change) return {};
    const auto lead = [](const std::optional<Item>& item) {
        return item && item->max_time ? *item->max_time - item->time : 0;
    };
    const auto gain = [&](const Change& change) {
        return change.key.first == "function" ? sign * (lead(change.after) - lead(change.before) * change.ideal_ratio)
                                              : 0;
    };
    const std::vector<Change> changes = comparison.changes(comparison.last());
    const auto greatest = std::ranges::max_element(changes, {}, gain);
    const std::string text = fmt::format(" Load balance went from {:.2f} to {:.2f}", *before, *after);
    if (greatest == changes.end() || !greatest->change() ||
        gain(*greatest) < min_change * comparison.time(comparison.last()))
        return text + '.';
    return text + fmt::format(": the imbalance in {} (busiest rank minus average) went from {} to {}.",
                              analysis::as_place(format_item(greatest->key)), format_duration(lead(greatest->before)),
                              format_duration(lead(greatest->after)));
}

std::string item_behind(const Comparison& comparison, size_t part, double sign) {
    if (part >= TimeKind::blocked) return {};
    const std::string kind = part == TimeKind::compute ? "function" : part == TimeKind::io ? "file" : "mpi";
    for (const Change& change : comparison.notable_changes(comparison.last()))
        if (change.key.first == kind && change.lost().value_or(0) * sign > 0)
            return ", especially in " + analysis::as_place(format_item(change.key));
    return {};
}

std::string format_ending(const Measures& run) {
    return fmt::format("{} {} after {}", label_of(run),
                       run.status == analysis::Status::running  ? "is still running"
                       : run.status == analysis::Status::killed ? "was killed"
                                                                : "failed",
                       format_duration(run.wall));
}

// What is guessed on another number of ranks may be another loop.
std::string format_unlike_steps(const Measures& one, const Measures& other) {
    const auto [fewer, more] = std::minmax(one.steps, other.steps);
    const bool is_guess = one.are_steps_a_guess || other.are_steps_a_guess;
    if (fewer == 0 || 10 * more <= 11 * fewer || (is_guess && one.ranks != other.ranks)) return {};
    const auto count = [](const Measures& run) {
        return (run.are_steps_a_guess ? "~" : "") + table::with_commas(run.steps);
    };
    return fmt::format("{} shows {} steps and {} {}. To compare equal work, use --steps. ", label_of(one), count(one),
                       label_of(other), count(other));
}

std::string doubts(const Comparison& comparison) {
    std::string text =
        comparison.can_time(comparison.last()) ? format_unlike_steps(comparison.first(), comparison.last()) : "";
    for (const Measures& run : comparison.runs())
        if (!run.has_finished() && comparison.can_time(comparison.last()))
            text += format_ending(run) + ", and has no speed-up. ";
        else if (run.is_crowded)
            text += fmt::format("{} was oversubscribed: it had more busy threads than cores. ", label_of(run));
    // Launchers differ by less than a second.
    const double outside = comparison.last().wall - comparison.time(comparison.last()) -
                           (comparison.first().wall - comparison.time(comparison.first()));
    if (comparison.can_time(comparison.last()) &&
        std::abs(outside) > std::max(1.0, 0.1 * comparison.time(comparison.last())))
        text += fmt::format("That leaves out the time before MPI_Init and after MPI_Finalize, which is {} {}. ",
                            format_duration(std::abs(outside)), outside > 0 ? "longer" : "shorter");
    return text;
}

}  // namespace

std::string label_of(const Measures& run) { return table::printable(run.name); }

std::string format_ratio(double ratio) { return fmt::format("{:.{}f}", ratio, ratio < 10 ? 2 : ratio < 100 ? 1 : 0); }

std::string format_amount(double amount) {
    if (amount >= 100 || amount <= 0) return table::with_commas(std::llround(amount));
    return fmt::format("{:.{}f}", amount, 2 - static_cast<int>(std::floor(std::log10(amount))));
}

std::string format_item(const Key& key) {
    const bool is_plain = key.first == "function" || key.first == "mpi";
    return (is_plain ? "" : key.first + ' ') + table::shortened(table::printable(key.second), 60);
}

std::string headline(const Comparison& comparison) {
    const Measures& first = comparison.first();
    const Measures& last = comparison.last();
    if (!comparison.can_time(last))
        return format_ending(last.has_finished() ? first : last) + ", so the times cannot be compared";
    const Number speed_up = comparison.speed_up(last);
    if (!speed_up || *speed_up <= 0) return fmt::format("{} and {}", label_of(first), label_of(last));
    if (comparison.is_scaling())
        return fmt::format("From {} to {} cores{}: a speed-up of {}, where {} is ideal",
                           table::with_commas(first.cores), table::with_commas(last.cores),
                           comparison.is_weak() ? ", with as much work for each" : "", format_ratio(*speed_up),
                           fmt::format("{:.4g}", comparison.ideal_speed_up(last)));
    if (std::abs(*speed_up - 1) < min_change)
        return fmt::format("{} takes about as long as {}", label_of(last), label_of(first));
    return fmt::format(fmt::runtime(*speed_up > 1 ? "{} is {} times as fast as {}" : "{} takes {} times as long as {}"),
                       label_of(last), format_ratio(std::max(*speed_up, 1 / *speed_up)), label_of(first));
}

std::string explanation(const Comparison& comparison) {
    const double time = comparison.time(comparison.last());
    const double lost = time - comparison.time(comparison.first()) * comparison.ideal_ratio(comparison.last());
    const double sign = lost < 0 ? -1 : 1;
    std::string text = doubts(comparison);
    if (!comparison.can_time(comparison.last()))
        return text + "A run that stops early has done less work. --steps compares the steps that both have made.";
    if (comparison.is_scaling() && lost < 2.5 * min_change * time) return text + "It scales almost ideally.";
    size_t part = 0;
    for (size_t other = 1; other < time_kinds.size(); other++)
        if (sign * comparison.lost_in(other).value_or(0) > sign * comparison.lost_in(part).value_or(0)) part = other;
    const double in_part = sign * comparison.lost_in(part).value_or(0);
    if (std::abs(lost) <= min_change * time || in_part < std::abs(lost) / 5)
        return text.substr(0, text.find_last_not_of(' ') + 1);
    const std::string words = part == TimeKind::compute    ? "computation"
                              : part == TimeKind::blocked  ? "blocking calls"
                              : part == TimeKind::queued   ? "waiting for a CPU"
                              : part == TimeKind::gpu_wait ? "waiting for its GPU"
                                                           : time_kinds[part].name;
    if (comparison.is_scaling())
        text += fmt::format(
            "The bottleneck is {}{}: it takes {} longer than with ideal scaling, and the whole run {} longer.", words,
            item_behind(comparison, part, sign), format_duration(in_part), format_duration(lost));
    else
        text += fmt::format("The average rank spends {} {} on {}{}.", format_duration(in_part),
                            sign < 0 ? "less" : "more", words, item_behind(comparison, part, sign));
    return text + (part == TimeKind::wait ? format_balance(comparison, sign) : "");
}

}  // namespace parscope::compare
