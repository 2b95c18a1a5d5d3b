// A run of a program that never ran, in which every time is exact. It is written and read like a real one.
#pragma once

#include <deque>
#include <memory>

#include "analysis/analysis.hpp"
#include "record/runtime/thinning.hpp"
#include "store/format/samples.hpp"

namespace parscope::made_up {

inline constexpr Nanoseconds us = 1000;
inline constexpr Nanoseconds ms = 1000 * us;

struct Node {
    format::Node facts{.tick_ns = 1, .cores = {0, 1, 2, 3}};
    format::Load load;
    format::Ledger ledger;  // what the next snapshot adds
    std::function<Nanoseconds(Nanoseconds)> clock = [](Nanoseconds time) { return time; };
    format::Chain chain;
};

struct RankState {
    Nanoseconds now = 0;
    format::Process facts;
    format::Thread thread;
    std::vector<format::Thread> other_threads;
    std::vector<format::Now> pending;
    format::Ledger ledger;  // what the next snapshot adds
    size_t node = 0;
    uint32_t sampled_thread = 0;
    Nanoseconds waited = 0;  // by the definitions
};

// The rows of a table, by the names of their columns.
struct Row {
    double operator[](const std::string& column) const { return table::number_in(values.at(column)); }
    std::string text(const std::string& column) const { return table::text_in(values.at(column)); }
    bool is_null(const std::string& column) const { return table::is_null(values.at(column)); }

    std::map<std::string, table::Value> values;
};

// For a record type that the made-up run does not write: a row that is filled in after loading.
template <class Record>
model::Row<Record>& add_row(model::MetricStore& store) {
    auto row = std::make_unique<model::Row<Record>>();
    row->record_type = model::record_type_of<Record>;
    return static_cast<model::Row<Record>&>(*store.series.emplace_back(std::move(row)));
}

class Run {
public:
    // Ranks fill the nodes in turn. With a budget, the logs are thinned by the runtime's own rules.
    explicit Run(int rank_count, int node_count = 1, uint64_t budget = 0);
    Run(const Run&) = delete;
    Run& operator=(const Run&) = delete;
    ~Run();

    // `path` is such as "solve/dot", under `main`. A function whose name begins with "mem" is libc's, and one
    // with "blas" in it OpenBLAS's.
    void compute(int rank, const std::string& path, Nanoseconds time);
    void compute_all(const std::string& path, Nanoseconds time);

    // Each of these is one step of all the ranks concerned, from wherever each stands.
    void send(int from, int to, uint64_t bytes = 8);
    void send_synchronously(int from, int to);
    void collective(const std::string& function = "MPI_Barrier");
    void collective(const std::string& function, std::span<const int> members);  // on a communicator of their own
    void broadcast(int root);
    void exchange(const std::vector<std::vector<int>>& neighbours);

    void call(int rank, const std::string& function, Nanoseconds end, std::vector<format::Part> parts = {});
    void poll(int rank, uint64_t polls, Nanoseconds busy, Nanoseconds work);
    void stay_in(int rank, const std::string& function, const std::vector<format::Awaited>& awaited);
    format::Part message(schema::PartKind kind, int rank, int peer, uint64_t bytes = 8);

    // Stores what has happened so far, as the nodes' collectors would.
    void take_snapshot();

    // Ends the job. It is in a temporary folder, unless `kept_in` names another.
    const format::Path& finish();

    // The first of these ends the job.
    std::vector<Row> table(const std::string& name, table::By by = table::By::nothing);
    const analysis::Analysis& analysis();
    double sum(const std::string& name, const std::string& column);

    std::vector<Node> nodes;
    std::vector<RankState> ranks;
    Nanoseconds latency = 2 * us;
    bool finalizes = true;
    Nanoseconds sample_period = 997 * us;
    bool samples_calls = false;
    std::string caller = "main";  // of the calls that follow
    std::vector<format::Form> forms;
    format::Path kept_in;

private:
    // Its growth is since the last snapshot.
    struct Cell {
        uint64_t& operator[](size_t figure) { return growth.at(figure); }

        std::array<uint64_t, 5> growth{};
        std::optional<uint32_t> number;
    };

    struct Log {
        std::map<std::tuple<schema::Counted, SiteId, int32_t>, Cell> cells;
        uint32_t numbered_cells = 0;
        std::vector<std::pair<format::Event, std::vector<format::Part>>> events;
        std::vector<format::Sample> samples;
        std::map<std::pair<int, bool>, uint32_t> numbers;
        Nanoseconds unsampled = 0;
        Nanoseconds previous_end = 0;
        format::Event skipped{.kind = schema::EventKind::skipped, .calls = 0};
        SiteId last_site = 0;
        runtime::Budget budget;
        runtime::Thinning thinning;
    };

    LocationId location(const std::string& function);
    SiteId site(const std::string& function);
    void record(int rank, const format::Event& event, std::vector<format::Part> parts, bool posts);
    void wait_until(int rank, Nanoseconds arrival);
    void sample(int rank, const std::string& path, Nanoseconds time, SiteId call);
    Nanoseconds clock_of(int rank, Nanoseconds time) const;
    format::ProcessUpdate describe(int rank, std::string& frames, uint32_t& count);
    void store(Nanoseconds time, bool is_last);

    std::deque<Log> logs_;
    format::Update code_;
    std::map<std::string, LocationId> locations_;
    std::map<std::string, StackId> stacks_;
    std::map<std::string, std::map<std::string, SiteId>> sites_;  // by caller and function
    uint32_t site_count_ = 0;
    uint32_t collectives_ = 0;
    std::map<uint64_t, uint32_t> collectives_of_groups_;
    bool is_finished_ = false;
    format::Path path_;
    std::unique_ptr<model::Run> run_;
    std::unique_ptr<analysis::Analysis> analysis_;
};

}  // namespace parscope::made_up
