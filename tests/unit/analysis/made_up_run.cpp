#include "analysis/made_up_run.hpp"

#include <bit>
#include <fstream>
#include <utility>

#include "analysis/table/selection.hpp"
#include "analysis/tables.hpp"
#include "store/format/wire.hpp"

namespace parscope::made_up {
namespace {

using format::Part;
using schema::Counted;
using schema::PartKind;
using schema::Role;

constexpr Nanoseconds job_start = 1'700'000'000'000'000'000;
constexpr Nanoseconds init_returns = 100 * ms;
constexpr Nanoseconds posting = 200;
constexpr uint64_t communicator = 77;

Nanoseconds simulated_now = 0;

// A made-up node's tick is a nanosecond.
Ticks ticks(int64_t nanoseconds) { return Ticks(nanoseconds); }

Role role_of(const std::string& function) {
    if (function == "MPI_Init") return Role::start_up;
    if (function == "MPI_Initialized" || function == "MPI_Comm_rank") return Role::local;
    if (function == "MPI_Finalize") return Role::shut_down;
    if (function == "MPI_Test") return Role::poll;
    if (function.starts_with("MPI_File")) return Role::file;
    if (function.starts_with("MPI_Win")) return Role::one_sided;
    const bool is_collective = function == "MPI_Barrier" || function == "MPI_Bcast" || function.starts_with("MPI_All");
    return is_collective ? Role::collective : Role::point_to_point;
}

}  // namespace

Run::Run(int rank_count, int node_count, uint64_t budget) : nodes(node_count), ranks(rank_count), logs_(rank_count) {
    code_.binaries = {{"/app"}, {"/lib/libc.so.6"}, {"/lib/libopenblas.so.0"}};
    for (int node = 0; node < node_count; node++) nodes[node].facts.name = "node" + std::to_string(node);
    for (int rank = 0; rank < rank_count; rank++) {
        ranks[rank].now = logs_[rank].previous_end = logs_[rank].skipped.start = init_returns;
        ranks[rank].facts = {.pid = 100 + rank, .name = "app", .exit_code = 0};
        ranks[rank].node = rank % node_count;
        logs_[rank].unsampled = sample_period * rank / rank_count;
        logs_[rank].budget.events = budget;
        logs_[rank].budget.is_default = budget == format::default_budget;
        logs_[rank].budget.wall = [] { return simulated_now; };
        logs_[rank].thinning.open(logs_[rank].budget);
    }
}

Run::~Run() {
    std::error_code ignored;
    if (!path_.empty() && kept_in.empty()) remove_all(path_, ignored);
}

LocationId Run::location(const std::string& function) {
    const auto [entry, is_new] = locations_.try_emplace(function, locations_.size() + 1);
    if (is_new) {
        code_.location_binaries.push_back(function.starts_with("mem")                  ? 2
                                          : function.find("blas") != std::string::npos ? 3
                                                                                       : 1);
        code_.location_addresses.push_back(entry->second);
        code_.names.strings.push_back(function);
        code_.names.locations.push_back(entry->second);
        code_.names.functions.push_back(entry->second);
    }
    return entry->second;
}

SiteId Run::site(const std::string& function) {
    const auto [entry, is_new] = sites_[caller].try_emplace(function, site_count_ + 1);
    if (is_new) code_.sites.push_back({function, role_of(function), location(caller)});
    site_count_ += is_new ? 1 : 0;
    return entry->second;
}

void Run::compute(int rank, const std::string& path, Nanoseconds time) {
    ranks[rank].now += time;
    sample(rank, path, time, 0);
}

// Over the `time` until now.
void Run::sample(int rank, const std::string& path, Nanoseconds time, SiteId call) {
    Log& log = logs_[rank];
    if ((log.unsampled += time) < sample_period) return;
    StackId stack = 0;
    const std::string whole = "main/" + path + "/";
    for (size_t begin = 0, end = 0; (end = whole.find('/', begin)) != std::string::npos; begin = end + 1) {
        const auto [entry, is_new] = stacks_.try_emplace(whole.substr(0, end), stacks_.size() + 1);
        if (is_new) {
            code_.stack_parents.push_back(stack);
            code_.stack_locations.push_back(location(whole.substr(begin, end - begin)));
        }
        stack = entry->second;
    }
    while (log.unsampled >= sample_period) {
        log.unsampled -= sample_period;
        log.samples.push_back(
            {ranks[rank].now - log.unsampled - 1, sample_period, stack, log.last_site, call != 0, true});
    }
}

void Run::compute_all(const std::string& path, Nanoseconds time) {
    for (int rank = 0; rank < std::ssize(ranks); rank++) compute(rank, path, time);
}

void Run::record(int rank, const format::Event& event, std::vector<Part> parts, bool posts) {
    Log& log = logs_[rank];
    const bool is_call = event.kind == schema::EventKind::call;
    auto& cell = log.cells[{
        is_call ? Counted::calls : Counted::untimed_polls, event.site,
        is_call ? std::max<int>(std::bit_width(static_cast<uint64_t>(event.busy)), schema::min_duration_key) : 0}];
    cell[0] += event.calls;
    cell[1] += event.busy;
    simulated_now = ranks[rank].now = event.end;
    if (log.thinning.keeps(ticks(log.previous_end), ticks(event.end), posts)) {
        if (log.skipped.calls != 0) log.events.push_back({log.skipped, {}});
        log.thinning.spend(1 + parts.size() + (log.skipped.calls != 0 ? 1 : 0));
        log.events.emplace_back(event, std::move(parts));
        log.skipped = {.kind = schema::EventKind::skipped, .start = event.end, .calls = 0};
    } else {
        log.skipped = {log.skipped.kind,
                       event.site,
                       log.skipped.start,
                       event.end,
                       log.skipped.busy + event.busy,
                       log.skipped.calls + event.calls};
    }
    log.previous_end = event.end;
    log.last_site = event.site;
}

void Run::call(int rank, const std::string& function, Nanoseconds end, std::vector<Part> parts) {
    const Nanoseconds start = ranks[rank].now;
    for (const Part& part : parts) {
        if (part.kind != PartKind::send && part.kind != PartKind::send_posted && part.kind != PartKind::receive)
            continue;
        const bool is_sent = part.kind != PartKind::receive;
        auto& size = logs_[rank].cells[{Counted::sizes, site(function), std::bit_width(part.bytes - 1) + 1}];
        auto& peer = logs_[rank].cells[{Counted::messages, 0, part.peer}];
        size[0]++;
        peer[is_sent ? 0 : 4]++;
        size[is_sent ? 2 : 3] += part.bytes;
        peer[is_sent ? 2 : 3] += part.bytes;
    }
    record(rank, {schema::EventKind::call, site(function), start, end, end - start}, std::move(parts),
           function.starts_with("MPI_I"));
    if (samples_calls) sample(rank, caller, end - start, logs_[rank].last_site);
}

void Run::poll(int rank, uint64_t polls, Nanoseconds busy, Nanoseconds work) {
    const Nanoseconds start = ranks[rank].now;
    logs_[rank].last_site = site("MPI_Test");
    compute(rank, "between_polls", work);
    record(rank, {schema::EventKind::polls, site("MPI_Test"), start, start + busy + work, busy, polls}, {}, false);
}

void Run::stay_in(int rank, const std::string& function, const std::vector<format::Awaited>& awaited) {
    finalizes = false;
    ranks[rank].pending = {{0, site(function), ranks[rank].now, false, awaited, static_cast<uint32_t>(awaited.size())}};
}

Part Run::message(PartKind kind, int rank, int peer, uint64_t bytes) {
    return {kind,
            schema::Needs::all,
            Rank(peer),
            5,
            ++logs_[rank].numbers[{peer, kind == PartKind::receive}],
            communicator,
            bytes,
            ranks[rank].now};
}

void Run::wait_until(int rank, Nanoseconds arrival) {
    ranks[rank].waited += std::max<Nanoseconds>(arrival - ranks[rank].now, 0);
}

void Run::send(int from, int to, uint64_t bytes) {
    const Nanoseconds sent = ranks[from].now;
    wait_until(to, sent);
    // So short that no receive can begin inside it.
    call(from, "MPI_Send", sent + 1, {message(PartKind::send, from, to, bytes)});
    call(to, "MPI_Recv", std::max(sent, ranks[to].now) + latency, {message(PartKind::receive, to, from, bytes)});
}

void Run::send_synchronously(int from, int to) {
    const Nanoseconds met = std::max(ranks[from].now, ranks[to].now);
    wait_until(from, met);
    wait_until(to, met);
    call(from, "MPI_Ssend", met + latency, {message(PartKind::send, from, to)});
    call(to, "MPI_Recv", met + latency, {message(PartKind::receive, to, from)});
}

void Run::collective(const std::string& function) {
    const Nanoseconds last = std::ranges::max(ranks, {}, &RankState::now).now;
    const auto size = static_cast<int>(ranks.size());
    collectives_++;
    for (int rank = 0; rank < size; rank++) {
        wait_until(rank, last);
        call(rank, function, last + latency,
             {{PartKind::collective, schema::Needs::all, schema::no_peer, size, collectives_, communicator, 8,
               ranks[rank].now}});
        if (nodes.size() > 1) logs_[rank].thinning.synchronise(ticks(last + latency));
    }
}

void Run::collective(const std::string& function, std::span<const int> members) {
    Nanoseconds last = 0;
    uint64_t identity = communicator;
    for (const int rank : members) {
        last = std::max(last, ranks[rank].now);
        identity = identity * 0x9e3779b97f4a7c15 + rank + 1;
    }
    const uint32_t number = ++collectives_of_groups_[identity];
    for (const int rank : members) {
        wait_until(rank, last);
        call(rank, function, last + latency,
             {{PartKind::collective, schema::Needs::all, schema::no_peer, static_cast<int>(members.size()), number,
               identity, 8, ranks[rank].now}});
    }
}

void Run::broadcast(int root) {
    const Nanoseconds sent = ranks[root].now;
    const auto size = static_cast<int>(ranks.size());
    collectives_++;
    for (int rank = 0; rank < size; rank++) {
        wait_until(rank, sent);
        call(rank, "MPI_Bcast", std::max(sent, ranks[rank].now) + latency,
             {{PartKind::collective, rank == root ? schema::Needs::nobody : schema::Needs::root, Rank(root), size,
               collectives_, communicator, 8, ranks[rank].now}});
    }
}

void Run::exchange(const std::vector<std::vector<int>>& neighbours) {
    std::vector<std::vector<Part>> finished(ranks.size());
    std::vector<Nanoseconds> arrivals(ranks.size());
    for (int rank = 0; rank < std::ssize(ranks); rank++) {
        for (const int peer : neighbours[rank]) {
            finished[rank].push_back(message(PartKind::receive, rank, peer));
            call(rank, "MPI_Irecv", ranks[rank].now + posting);
        }
        for (const int peer : neighbours[rank]) {
            Part part = message(PartKind::send_posted, rank, peer);
            arrivals[peer] = std::max(arrivals[peer], part.posted);
            call(rank, "MPI_Isend", ranks[rank].now + posting, {part});
            part.kind = PartKind::send_done;
            finished[rank].push_back(part);
        }
    }
    for (int rank = 0; rank < std::ssize(ranks); rank++) {
        wait_until(rank, arrivals[rank]);
        call(rank, "MPI_Waitall", std::max(arrivals[rank], ranks[rank].now) + latency, finished[rank]);
    }
}

Nanoseconds Run::clock_of(int rank, Nanoseconds time) const { return job_start + nodes[ranks[rank].node].clock(time); }

format::ProcessUpdate Run::describe(int rank, std::string& frames, uint32_t& count) {
    RankState& own = ranks[rank];
    Log& log = logs_[rank];
    const auto time = [&](Nanoseconds since) { return clock_of(rank, since); };
    own.facts.started_ns = time(1);
    if (!own.facts.mpi) own.facts.mpi = {1, Rank(rank), static_cast<int>(ranks.size()), "", time(init_returns)};
    format::ProcessUpdate update{.id = static_cast<uint32_t>(rank),
                                 .process = own.facts,
                                 .threads = own.other_threads,
                                 .now = own.pending,
                                 .ledger = std::exchange(own.ledger, {})};
    update.threads.push_back(own.thread);
    for (format::Thread& thread : update.threads) thread.started_ns = time(1);
    for (format::Now& now : update.now) now.since_ns = time(now.since_ns);
    for (auto& [key, cell] : log.cells) {
        if (!cell.number) update.cells.push_back({std::get<0>(key), 0, std::get<1>(key), std::get<2>(key)});
        if (!cell.number) cell.number = log.numbered_cells++;
        if (std::ranges::max(cell.growth) == 0) continue;
        update.growth.push_back(*cell.number);
        update.growth.insert(update.growth.end(), cell.growth.begin(), cell.growth.end());
        cell.growth = {};
    }
    const auto close = [&](auto& writer, format::FrameKind kind) {
        update.blocks.push_back(writer.block());
        update.blocks.back().frame = count++;
        frames += make_frame(kind, writer.content());
        writer.clear();
    };
    if (log.skipped.calls != 0 && is_finished_) log.events.push_back({log.skipped, {}});
    format::EventWriter events;
    for (auto& [event, parts] : log.events) {
        const bool is_all_busy = event.busy == event.end - event.start;
        for (Part& part : parts) part.posted = time(part.posted);
        events.add({event.kind, event.site, time(event.start), time(event.end), is_all_busy ? model::never : event.busy,
                    event.calls},
                   parts);
        if (events.block().count == 1000 || &event == &log.events.back().first)
            close(events, format::FrameKind::events);
    }
    format::SampleWriter samples;
    for (format::Sample sample : log.samples) {
        sample.time = time(sample.time);
        samples.add(sample);
    }
    if (!log.samples.empty()) {
        close(samples, format::FrameKind::samples);
        update.blocks.back().thread = own.sampled_thread;
    }
    log.events.clear();
    log.samples.clear();
    return update;
}

void Run::store(Nanoseconds time, bool is_last) {
    const bool is_first = path_.empty();
    std::string name = std::filesystem::temp_directory_path() / "made-up-XXXXXX";
    if (is_first) path_ = kept_in.empty() ? mkdtemp(name.data()) : kept_in;
    create_directory(path_);
    std::vector<std::vector<int>> on_node(nodes.size());
    for (int rank = 0; rank < std::ssize(ranks); rank++) on_node[ranks[rank].node].push_back(rank);
    code_.forms = std::exchange(forms, {});
    for (size_t number = 0; number < nodes.size(); number++) {
        Node& node = nodes[number];
        std::ofstream log(format::node_log(path_, node.facts.name), std::ios::app);
        const auto append = [&](const std::string& blocks, format::Update update) {
            node.chain.add(blocks);
            update.chain = node.chain.value;
            const std::string frame = make_frame(format::FrameKind::update, encode(update));
            node.chain.add(frame);
            log << blocks << frame;
        };
        if (is_first) {
            const Nanoseconds begin = job_start + node.clock(0);
            log << format::file_header();
            append({}, {begin, begin, node.facts});
        }
        std::string frames;
        format::Update update = code_;
        update.time_ns = update.wall_ns = job_start + node.clock(time);
        update.load = node.load;
        update.is_last = is_last;
        update.ledger = std::exchange(node.ledger, {});
        uint32_t count = 0;
        for (const int rank : on_node[number]) update.processes.push_back(describe(rank, frames, count));
        append(frames, std::move(update));
    }
    code_ = {};
}

void Run::take_snapshot() { store(std::ranges::max(ranks, {}, &RankState::now).now, false); }

const format::Path& Run::finish() {
    if (std::exchange(is_finished_, true)) return path_;
    const auto size = static_cast<int>(ranks.size());
    const Nanoseconds last = std::ranges::max(ranks, {}, &RankState::now).now;
    const Nanoseconds end = last + (finalizes ? ms : 2000 * ms);
    for (int rank = 0; rank < size; rank++) {
        format::Process& facts = ranks[rank].facts;
        facts.ended_ns = clock_of(rank, end);
        facts.mpi = {1,
                     Rank(rank),
                     size,
                     "",
                     clock_of(rank, init_returns),
                     finalizes ? clock_of(rank, ranks[rank].now) : Nanoseconds(0)};
        if (!finalizes) continue;
        wait_until(rank, last);
        call(rank, "MPI_Finalize", end);
    }
    store(end, true);
    format::write_job(path_, {{.command = {"app"}, .started_ns = job_start, .is_around = true}, format::JobEnd{end}});
    return path_;
}

const analysis::Analysis& Run::analysis() {
    if (!analysis_) {
        run_ = std::make_unique<model::Run>(model::load_run(finish()));
        analysis_ = std::make_unique<analysis::Analysis>(*run_);
    }
    return *analysis_;
}

std::vector<Row> Run::table(const std::string& name, table::By by) {
    table::Table made = analysis::table_kind(name)({analysis(), by});
    table::sort_rows(made);
    std::vector<Row> rows(made.rows.size());
    for (size_t row = 0; row < rows.size(); row++)
        for (size_t column = 0; column < made.columns.size(); column++)
            rows[row].values[made.columns[column].name] = made.rows[row][column];
    return rows;
}

double Run::sum(const std::string& name, const std::string& column) {
    double total = 0;
    for (const Row& row : table(name)) total += row[column];
    return total;
}

}  // namespace parscope::made_up
