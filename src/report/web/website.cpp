#include "report/web/website.hpp"

#include <fmt/core.h>
#include <sys/random.h>

#include <ctime>

#include "analysis/imported.hpp"
#include "analysis/table/format.hpp"
#include "analysis/tables.hpp"
#include "error/error.hpp"
#include "report/text/rank_states.hpp"
#include "report/text/summary.hpp"
#include "report/web/bundle.hpp"
#include "report/web/links.hpp"
#include "report/web/tiles.hpp"
#include "report/web/timeline_stacks.hpp"

namespace parscope::web {
namespace {

// An item takes 48 bytes. Beside a running job, memory is the job's.
constexpr size_t max_items_at_rest = 20'000'000;
constexpr size_t max_items_while_running = 2'000'000;

constexpr size_t usual_rows = 2000;
constexpr size_t file_bytes = 980'000;
constexpr size_t trace_file_bytes = 10'000'000;
constexpr size_t min_tile_bytes = 200'000;
constexpr size_t min_frames = 200;
constexpr size_t running_folder_bytes = 4'000'000;
constexpr size_t final_folder_bytes = 200'000'000;

// In seconds.
constexpr double silent_after = 10;
constexpr double given_up_after = 120;

double read_clock(clockid_t clock) {
    timespec time{};
    clock_gettime(clock, &time);
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

Tier tier_of(Part part) {
    return part == Part::quick ? Tier::quick : part == Part::timeline ? Tier::timeline : Tier::tables;
}

double silence_of(const model::Run& run) {
    Nanoseconds least = run.read_at;
    for (const model::Segment& segment : run.segments) least = std::min(least, run.silence_of(segment));
    return seconds(least);
}

// Collectors finish a moment after their ranks, and the parscope around a launcher a moment after its collector.
bool has_come_to_rest(const analysis::Analysis& analysis) {
    constexpr double moment = 2.5;
    const model::Run& run = analysis.run;
    if (analysis.overview.status == analysis::Status::running) return false;
    const bool is_settled = silence_of(run) > moment;
    const bool have_nodes_ended = std::ranges::all_of(run.segments, &model::Segment::has_ended);
    if (run.end) return have_nodes_ended || is_settled;
    if (run.job.is_around) return have_nodes_ended && is_settled && !run.segments.empty();
    return !run.processes.empty() && std::ranges::all_of(run.processes, [](const model::Process& process) {
        return !process.facts.is_launched || process.facts.ended_ns != model::never;
    });
}

Stage stage_of(const analysis::Analysis& analysis) {
    const auto is_whole = [](const model::World& world) { return std::ranges::count(world.ranks, nullptr) == 0; };
    if (analysis.overview.ranks.empty()) return Stage::launching;
    if (!analysis.run.has_mpi) return Stage::has_processes;
    return std::ranges::all_of(analysis.run.worlds, is_whole) ? Stage::has_all_ranks : Stage::has_some_ranks;
}

Range time_shown(const model::Run& run, const Settings& settings) {
    return run.selection ? run.range : settings.scope.range;
}

double expected_length(const analysis::Analysis& analysis) {
    double length = seconds(analysis.overview.wall);
    const table::Table progress = analysis::table_kind("progress")({analysis});
    for (const table::Row& row : progress.rows)
        length = std::max(length, table::number_in(row[progress.position("end_s")]));
    return length;
}

// The ranks of each, of which every one waits for the next, and the last for the first.
Json deadlocks_of(const analysis::Analysis& analysis) {
    std::vector<Json> cycles;
    for (const auto& [cycle, polls] : analysis.wait_for_graph().deadlocks) {
        std::vector<Json> ranks;
        ranks.reserve(cycle.size());
        for (const model::Process* process : cycle) ranks.push_back(whole(process->rank));
        cycles.push_back(object({{"ranks", json(ranks)}, {"polls", json(polls)}}));
    }
    return json(cycles);
}

// In the terminal's words: where the ranks are, if the job cannot go on, and why if they are all blocked.
Json rank_states_of(const analysis::Analysis& analysis, bool is_cut_short) {
    constexpr size_t max_places = 200;
    const std::string verdict = text::all_blocked_verdict(analysis, {});
    if (!is_cut_short && verdict.empty() && analysis.wait_for_graph().deadlocks.empty()) return {};
    const std::vector<text::RankPlace> places = text::rank_places({analysis});
    std::vector<Json> shown;
    for (const text::RankPlace& place : std::span(places).first(std::min(places.size(), max_places)))
        shown.push_back(object({{"ranks", json(place.ranks)}, {"words", json(place.words)}}));
    return object(
        {{"verdict", json(verdict)}, {"places", json(shown)}, {"leftOut", whole(places.size() - shown.size())}});
}

Json links_in(const std::vector<std::string>& own, const std::vector<std::string>& added) {
    std::vector<Json> links;
    for (const std::vector<std::string>* texts : {&own, &added})
        for (const std::string& text : *texts)
            if (const auto link = link_in(text); link && (texts == &own || std::ranges::count(own, text) == 0))
                links.push_back(object({{"title", json(link->title)}, {"address", json(link->address)}}));
    return json(links);
}

}  // namespace

std::string random_digits(size_t count) {
    std::string digits(count, '\0');
    if (getentropy(digits.data(), count) != 0) throw system_error("cannot get random numbers");
    for (char& digit : digits) digit = "0123456789abcdef"[digit & 15];
    return digits;
}

Website::Website(Settings settings, Mode mode)
    : settings_(std::move(settings)),
      mode_(mode),
      pace_(settings_.update_s),
      selections_(settings_.run, settings_.scope, settings_.other_run),
      mark_(random_digits(8)) {
    require_bundle();
    update();
}

void Website::charge(Tier tier) {
    const double used = read_clock(CLOCK_PROCESS_CPUTIME_ID);
    pace_.charge(tier, used - std::exchange(charged_until_, used));
}

// A job that was given up may have been only suspended.
bool Website::is_due() const {
    return (!is_over_ || silence_ > 0) && pace_.is_due(Tier::quick, read_clock(CLOCK_MONOTONIC));
}

// Each collector changes the folder every few seconds.
bool Website::has_fallen_still() {
    std::error_code error;
    const double now = read_clock(CLOCK_MONOTONIC);
    const auto time = last_write_time(settings_.run, error);
    if (std::exchange(folder_time_, time) != time) still_since_ = now;
    const double before = std::exchange(still_for_, now - still_since_);
    const auto has_passed = [&](double limit) { return before <= limit && still_for_ > limit; };
    return has_passed(silent_after) || has_passed(given_up_after);
}

bool Website::has_end() const {
    const std::optional<format::JobFile> file = format::read_job(settings_.run);
    return file && file->end;
}

void Website::update(bool renews_all) {
    // What was spent since the last update counts for this one, unless a reader of a server asked for it.
    if (mode_ == Mode::served || updates_ == 0) charged_until_ = read_clock(CLOCK_PROCESS_CPUTIME_ID);
    const auto loaded = std::make_shared<const LoadedRun>(settings_.run, settings_.scope);
    const double now = read_clock(CLOCK_MONOTONIC);
    const auto condition = [&] { return std::tuple(is_over_, stage_, job_.empty() ? "" : job_.front().second.text); };
    const auto before = condition();
    follow_start(*loaded, now);
    updates_++;
    model::ask_for_news(loaded->run);
    describe(*loaded);
    for (const Tier tier : all_tiers) {
        if (!renews_all && condition() == before && tier != Tier::quick && !pace_.is_due(tier, now)) continue;
        if (tier == Tier::timeline) timeline_.reset();
        editions_[static_cast<size_t>(tier)] = {updates_, loaded};
        pace_.renew(tier, now);
    }
    pace_.follow(expected_length(loaded->analysis));
    charge(Tier::quick);
}

// However seldom the user wants updates, the first with ranks in it comes soon after they have started.
void Website::follow_start(const LoadedRun& loaded, double now) {
    constexpr double share_while_launching = 0.1;
    const double age = seconds(loaded.run.read_at);
    const Stage before = std::exchange(stage_, stage_of(loaded.analysis));
    if (stage_ == Stage::launching) {
        pace_.start_over(now - share_while_launching * age);
    } else if (stage_ != before) {
        pace_.start_over(updates_ == 0 ? now - age : now);
    }
}

void Website::describe(const LoadedRun& loaded) {
    const model::Run& run = loaded.run;
    const analysis::Overview& overview = loaded.analysis.overview;
    const bool is_at_rest = has_come_to_rest(loaded.analysis);
    silence_ = is_at_rest ? 0 : silence_of(run);
    is_over_ = is_at_rest || silence_ > given_up_after;
    const format::Process* first = overview.ranks.empty() ? nullptr : &overview.ranks.front().process->facts;
    const std::string command = table::shell_line(run.job.command);
    std::vector<Json> nodes;
    if (run.coverage.has_nodes)
        for (const std::string& node : run.nodes) nodes.push_back(json(node));
    // In the moment between a job's last snapshot and the record of its end, it is not yet killed.
    const bool is_ending = !is_over_ && !run.end && silence_ < silent_after;
    job_ = {{"status", json(run.job.imported && overview.ending.empty()
                                ? "imported"
                                : name_of(is_ending ? analysis::Status::running : overview.status))},
            {"source", json(analysis::format_source(run))},
            {"ending", json(is_ending ? "" : overview.ending)},
            {"program", json(first != nullptr          ? first->name
                             : run.job.command.empty() ? ""
                                                       : run.job.command.front())},
            {"command", json(command)},
            {"run", json((run.path.has_filename() ? run.path : run.path.parent_path()).filename().string())},
            {"runPath", json(is_over_ ? "" : table::shell_word(absolute(run.path).lexically_normal().string()))},
            {"library", json(first != nullptr && first->mpi ? text::format_library(first->mpi->library) : "")},
            {"version", json(run.job.version)},
            {"hasMpi", json(run.has_mpi)},
            {"ranks", whole(overview.ranks.size())},
            {"nodes", json(nodes)},
            {"startedAt", json(seconds(run.job.started_ns))},
            {"wall", json(seconds(overview.wall))},
            {"about", about({loaded.analysis}, settings_.scope.range)},
            {"against", json((settings_.other_run / "").parent_path().filename().string())},
            {"silence", json(silence_)},
            {"deadlocks", deadlocks_of(loaded.analysis)},
            {"rankStates", rank_states_of(loaded.analysis, !is_ending && !overview.ending.empty())},
            {"links", links_in(run.job.links, settings_.links)},
            {"updatedAt", json(read_clock(CLOCK_REALTIME))}};
}

Website::Edition& Website::edition_of(Part part) { return editions_[static_cast<size_t>(tier_of(part))]; }

std::string Website::edition_name(Part part) const {
    return fmt::format("{}-{}-{}", mark_, name_of(part), editions_[static_cast<size_t>(tier_of(part))].number);
}

bool Website::is_current(const std::string& name) const {
    return std::ranges::any_of(all_parts,
                               [&](Part part) { return (name + '-').starts_with(edition_name(part) + '-'); });
}

std::string Website::state() const {
    constexpr std::array modes = {"served", "folder", "file"};
    Json::Members parts;
    for (const Part part : all_parts) parts.emplace_back(name_of(part), json(edition_name(part)));
    Json::Members members = job_;
    members.insert(members.end(), {{"mode", json(modes.at(static_cast<size_t>(mode_)))},
                                   {"isOver", json(is_over_)},
                                   {"updates", whole(updates_)},
                                   {"writtenAt", json(read_clock(CLOCK_REALTIME))},
                                   {"heartbeat", json(heartbeat_s)},
                                   {"interval", json(pace_.interval())},
                                   {"isPaceSet", json(pace_.is_set())},
                                   {"parts", object(parts)},
                                   {"stored", json(stored_selections_)},
                                   {"tables", declared_tables()},
                                   {"rules", declared_rules()}});
    return packed(object(members).text);
}

std::optional<std::string> Website::find(const std::string& name) {
    for (const Part part : all_parts) {
        Edition& edition = edition_of(part);
        if (edition.made.contains(name)) return edition.made[name];
        if (const std::string start = edition_name(part) + "-for-"; name.starts_with(start) && part != Part::timeline) {
            charged_until_ = read_clock(CLOCK_PROCESS_CPUTIME_ID);
            auto found = selections_.find(name, std::string_view(name).substr(start.size()), part,
                                          edition.loaded->analysis, edition.number, {usual_rows, settings_.has_source});
            charge(tier_of(part));
            return found;
        }
        if (name != edition_name(part)) continue;
        charged_until_ = read_clock(CLOCK_PROCESS_CPUTIME_ID);
        const analysis::Analysis& analysis = edition.loaded->analysis;
        WholeTables wholes;
        const Json contents =
            part == Part::timeline
                ? index_of(
                      timeline_.emplace(timeline_of(analysis, max_items_at_rest, time_shown(analysis.run, settings_))),
                      analysis, nullptr)
                : contents_of(part, analysis, {usual_rows, settings_.has_source, &wholes});
        for (auto& [ending, data] : wholes) edition.made[name + ending] = std::move(data);
        if (part == Part::timeline && timeline_) slow_tiles_ = slow_tiles(*timeline_);
        charge(tier_of(part));
        return edition.made[name] = packed(contents.text);
    }
    const std::string prefix = edition_name(Part::timeline) + '-';
    const std::optional<TileKey> key =
        name.starts_with(prefix) ? TileKey::named(name.substr(prefix.size())) : std::nullopt;
    if (!key || !timeline_ || !has_tile(*timeline_, *key)) return std::nullopt;
    const auto ready = slow_tiles_.find(key->name());
    return ready != slow_tiles_.end() ? ready->second : packed(tile_of(*timeline_, *key).bytes);
}

void Website::hand_out(const Sink& sink) {
    if (mode_ == Mode::file) {
        hand_out_one_file(sink);
        return;
    }
    const double start = read_clock(CLOCK_PROCESS_CPUTIME_ID);
    if (edition_of(Part::tables).loaded) stored_selections_.clear();
    for (const Part part : all_parts) {
        if (!edition_of(part).loaded) continue;
        if (part == Part::timeline) {
            // Beside a running job they would cost too much.
            if (is_over_ && edition_of(Part::tables).loaded)
                hand_out_selections(sink, 500, running_folder_bytes, read_clock(CLOCK_PROCESS_CPUTIME_ID) - start);
            hand_out_timeline(sink, is_over_ ? final_folder_bytes : running_folder_bytes);
        } else {
            WholeTables wholes;
            const Limits limits{usual_rows, settings_.has_source, &wholes};
            sink(edition_name(part), packed(contents_of(part, edition_of(part).loaded->analysis, limits).text));
            for (const auto& [ending, data] : wholes) sink(edition_name(part) + ending, data);
        }
        charge(tier_of(part));
    }
    for (Edition& edition : editions_) edition.loaded.reset();
    charge(Tier::quick);
}

// Tables give up rows until the timeline has some room. Selections may have two thirds of what is left then, and whole
// tables half of the rest, the smallest first, and the timeline takes the rest.
void Website::hand_out_one_file(const Sink& sink) {
    const analysis::Analysis& analysis = edition_of(Part::quick).loaded->analysis;
    const size_t max_bytes = analysis.run.job.budget == 0 ? trace_file_bytes : file_bytes;
    std::map<std::string, std::string> parts;
    std::multimap<size_t, std::pair<std::string, std::string>> wholes_by_size;
    size_t used = 0;
    const double start = read_clock(CLOCK_PROCESS_CPUTIME_ID);
    for (const size_t rows : {1000, 250, 60}) {
        used = bundle().size() + state().size();
        wholes_by_size.clear();
        for (const Part part : all_parts) {
            if (part == Part::timeline) continue;
            WholeTables wholes;
            const std::string name = edition_name(part);
            used +=
                (parts[name] = packed(contents_of(part, analysis, {rows, settings_.has_source, &wholes}).text)).size();
            for (const auto& [ending, data] : wholes) wholes_by_size.insert({data.size(), {name + ending, data}});
        }
        if (used + min_tile_bytes <= max_bytes) break;
    }
    const size_t left = max_bytes - std::min(used + min_tile_bytes, max_bytes);
    used += hand_out_selections(sink, 150, left - left / 3, read_clock(CLOCK_PROCESS_CPUTIME_ID) - start);
    const size_t with_wholes = used + (max_bytes - std::min(used + min_tile_bytes, max_bytes)) / 2;
    for (auto& [size, whole_table] : wholes_by_size) {
        if (used + size > with_wholes) break;
        used += size;
        parts.insert(std::move(whole_table));
    }
    for (const auto& [name, data] : parts) sink(name, data);
    hand_out_timeline(sink, std::max(max_bytes - std::min(used, max_bytes), min_tile_bytes));
}

// Returns their size.
size_t Website::hand_out_selections(const Sink& sink, size_t rows, size_t room, double cost_s) {
    Selections::Stored stored = selections_.store(edition_of(Part::tables).loaded->analysis, {rows}, room, cost_s);
    stored_selections_ = std::move(stored.keys);
    sink(edition_name(Part::tables) + "-selections", stored.data);
    return stored.data.size();
}

void Website::hand_out_timeline(const Sink& sink, size_t room) {
    const analysis::Analysis& analysis = edition_of(Part::timeline).loaded->analysis;
    Timeline timeline =
        timeline_of(analysis, is_over_ || mode_ == Mode::file ? max_items_at_rest : max_items_while_running,
                    time_shown(analysis.run, settings_));
    if (mode_ == Mode::file) {
        const auto index_size = [&] { return packed(index_of(timeline, analysis, nullptr).text).size(); };
        for (size_t frames = timeline.frames.size() / 2; frames >= min_frames && index_size() > room / 3; frames /= 2)
            keep_heaviest_frames(timeline, frames);
        room -= std::min(index_size(), room / 2);
    }
    const ChosenTiles chosen = choose_tiles(timeline, room);
    const std::string name = edition_name(Part::timeline);
    for (const auto& [tile, data] : chosen.packed) sink(fmt::format("{}-{}", name, tile), data);
    sink(name, packed(index_of(timeline, analysis, &chosen).text));
}

}  // namespace parscope::web
