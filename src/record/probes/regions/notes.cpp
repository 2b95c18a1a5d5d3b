#include "record/probes/regions/notes.hpp"

#include <cmath>

#include "record/probes/regions/blocks.hpp"
#include "record/probes/regions/foreign/foreign.hpp"
#include "record/probes/regions/known.hpp"
#include "record/probes/regions/ranges.hpp"
#include "record/runtime/guards.hpp"
#include "record/runtime/own_stack.hpp"

namespace parscope::regions {
namespace {

constexpr uint32_t max_settings = 8192;
constexpr size_t max_value_size = 2000;

// The latest value of something that a program may set again and again.
struct Setting {
    uint64_t hash;
    Colour colour;
};

constinit Known<runtime::Series<schema::Mark>, 4096> marks;
constinit Known<runtime::Series<schema::Unbalanced>, 256> warnings;
constinit Known<runtime::Series<schema::Progress>, 256> tasks;
constinit Known<Setting, max_settings> settings;
constinit std::atomic<uint32_t> settings_made{0};

void lose() { runtime::count_loss(schema::Loss::regions_not_timed); }

// Returns whether it is news, and there is room for it.
bool change(uint64_t key, uint64_t hash, Text colour = {}) {
    bool is_news = false;
    const bool has_room = settings.with(key, [&](Setting& setting) {
        is_news = setting.hash != hash;
        setting = {hash};
        if (colour.size() < setting.colour.size()) std::ranges::copy(colour, setting.colour.begin());
    });
    if (!has_room || (is_news && settings_made >= max_settings)) {
        lose();
        return false;
    }
    settings_made += is_news ? 1 : 0;
    return is_news;
}

template <class Counted>
Ticks count_one(Counted& metrics) {
    metrics.latest = runtime::ticks();
    if (metrics.count++ == 0) metrics.first = metrics.latest;
    return metrics.latest;
}

void note_unbalanced(Text call, Text name, const char* file, int line) {
    runtime::count_loss(schema::Loss::unbalanced_regions);
    const Callers callers = file == nullptr ? called_from() : Callers{};
    uint64_t key = hash_of(text_at(file), line);
    for (const channel::CodeAddress caller : callers) key = fold(key, caller);
    warnings.with(key, [&](runtime::Series<schema::Unbalanced>& series) {
        if (series.id == 0) {
            series = runtime::add_series<schema::Unbalanced>(
                {.labels = {.call = call, .name = as_kept(name), .file = text_at(file)}, .place = callers[0]});
            add_callers(series.id, callers);
        }
        series->line = line;
        count_one(*series.metrics);
    });
}

}  // namespace

Callers called_from() {
    const runtime::ReentrancyGuard guard;
    std::array<runtime::CodeAddress, 24> frames{};
    runtime::StackBounds bounds = runtime::current_thread->stack;
    const size_t found = runtime::unwind_here(bounds, frames.data(), frames.size(), nullptr).frames;
    Callers callers{};
    for (size_t i = 0, taken = 0; i < found && taken < callers.size(); i++)
        if (frames[i] >> runtime::module_shift != frames[0] >> runtime::module_shift) callers[taken++] = frames[i];
    return callers;
}

void add_callers(runtime::RecordId series, const Callers& callers) {
    for (size_t i = 1; series != 0 && i < callers.size() && callers[i] != 0; i++)
        runtime::add_series<schema::RegionCaller>({.parent = series, .place = callers[i]});
}

void mark(Tree& tree, Text text) {
    runtime::RecordId id = 0;
    Ticks now = 0;
    const auto add = [&](runtime::Series<schema::Mark>& series) {
        if (series.id == 0) series = runtime::add_series<schema::Mark>({.labels = {as_kept(text)}});
        id = series.id;
        now = count_one(*series.metrics);
    };
    if (!marks.with(hash_of(text), add)) {
        lose();
        text = "(other marks)";
        marks.with(hash_of(text), add, true);
    }
    if (id != 0) tree.thread->spans.add_regardless(id, schema::Mark::Span::mark, now, now);
}

void describe(Text region, Text property, Text value) {
    region = as_kept(region);
    value = as_kept(value, max_value_size);
    if (change(hash_of(region, hash_of(property)), hash_of(value), value))
        runtime::add_series<schema::RegionStyle>({.labels = {.name = region, .property = property, .value = value}})
            ->set = runtime::ticks();
}

Colour colour_of(Text region) { return settings.value(hash_of(region, hash_of("colour"))).colour; }

void set_parameter(Text name, Text value, Text usual) {
    if (change(hash_of(name), hash_of(value, hash_of(usual))))
        runtime::add_series<schema::Parameter>({.labels = {.name = as_kept(name),
                                                           .value = as_kept(value, max_value_size),
                                                           .default_ = as_kept(usual, max_value_size)}})
            ->set = runtime::ticks();
}

void report_progress(Text name, double done, double total) {
    const auto report = [&](runtime::Series<schema::Progress>& series) {
        if (series.id == 0) series = runtime::add_series<schema::Progress>({.labels = {as_kept(name)}});
        schema::advance(*series.metrics, done, std::isfinite(total) && total > 0 ? total : 0, runtime::ticks());
    };
    if (!std::isfinite(done) || done < 0 || !tasks.with(hash_of(name), report)) lose();
}

void warn_unbalanced(Text call, Text name, const char* file, int line) {
    runtime::on_own_stack([&] { note_unbalanced(call, name, file, line); });
}

void warn_left_open(runtime::RecordId region) {
    runtime::count_loss(schema::Loss::unbalanced_regions);
    warnings.with(fold(0, region), [&](runtime::Series<schema::Unbalanced>& series) {
        if (series.id == 0) series = runtime::add_series<schema::Unbalanced>({.parent = region});
        count_one(*series.metrics);
    });
}

void forget_notes() {
    marks.forget();
    warnings.forget();
    tasks.forget();
    settings.forget();
    settings_made = 0;
    forget_blocks();
    forget_ranges();
    unlock_copies();
}

}  // namespace parscope::regions
