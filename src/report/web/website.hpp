// A run as the pages see it: a small state, which names the latest edition of each part. An edition never changes, so
// a reader that has the state finds parts that fit it.
#pragma once

#include <memory>

#include "report/web/pace.hpp"
#include "report/web/selections.hpp"
#include "report/web/timeline.hpp"

namespace parscope::web {

struct Settings {
    format::Path run;
    analysis::Scope scope;
    std::optional<double> update_s;
    bool has_source = true;
    std::vector<std::string> links;  // beside the run's own
    format::Path other_run;          // that the flame graph can be held against
};

enum class Mode : uint8_t { served, folder, file };

// How far a job has come in starting.
enum class Stage : uint8_t { launching, has_processes, has_some_ranks, has_all_ranks };

// A folder's state is written at least this often, in seconds, so that a page can tell whether its writer lives.
inline constexpr double heartbeat_s = 5;

class Website {
public:
    using Sink = std::function<void(const std::string& name, const std::string& packed_data)>;

    // Throws if there is no such run.
    Website(Settings settings, Mode mode);

    // Reads the run again, and begins new editions of what is due, or of all.
    void update(bool renews_all = false);

    const Pace& pace() const { return pace_; }
    bool is_due() const;

    // It has ended, or been silent for so long that it is given up.
    bool is_over() const { return is_over_; }

    // Whether the job's end is on record, which is far cheaper to learn than by an update.
    bool has_end() const;

    // Whether the run's folder has newly been still for long enough to call the job silent, or to give it up.
    bool has_fallen_still();

    // Packed, like the parts.
    std::string state() const;

    // For a server: a part or a tile of the present editions, made when it is first asked for.
    std::optional<std::string> find(const std::string& name);

    // For files: each part that is new since the last time, with as many tiles as there is room for.
    void hand_out(const Sink& sink);

    // Whether a part or tile of this name belongs to the present editions.
    bool is_current(const std::string& name) const;

    // With which the names of all its parts begin.
    const std::string& mark() const { return mark_; }

private:
    struct Edition {
        uint64_t number = 0;
        std::shared_ptr<const LoadedRun> loaded;  // null once it has been handed out
        std::map<std::string, std::string> made;
    };

    std::string edition_name(Part part) const;
    Edition& edition_of(Part part);
    void follow_start(const LoadedRun& loaded, double now);
    void describe(const LoadedRun& loaded);
    void hand_out_one_file(const Sink& sink);
    size_t hand_out_selections(const Sink& sink, size_t rows, size_t room, double cost_s);
    void hand_out_timeline(const Sink& sink, size_t room);
    void charge(Tier tier);

    Settings settings_;
    Mode mode_;
    Pace pace_;
    Selections selections_;
    std::vector<Json> stored_selections_;  // their keys
    std::string mark_;
    uint64_t updates_ = 0;
    bool is_over_ = false;
    Stage stage_ = Stage::launching;
    double silence_ = 0;
    std::filesystem::file_time_type folder_time_;
    double still_since_ = 0;
    double still_for_ = 0;
    double charged_until_ = 0;
    Json::Members job_;
    std::array<Edition, all_tiers.size()> editions_;
    std::optional<Timeline> timeline_;
    std::map<std::string, std::string> slow_tiles_;
};

// Hexadecimal, from the system's source of randomness.
std::string random_digits(size_t count);

}  // namespace parscope::web
