#include "analysis/made_up_run.hpp"

#include <bit>

#include "analysis/tables/tables.hpp"
#include "format/wire.hpp"
#include "table/selection.hpp"

namespace parscope::made_up {
namespace {

using format::Counted;
using format::Part;
using format::PartKind;
using format::Role;

constexpr Nanoseconds job_start = 1'700'000'000'000'000'000;
constexpr Nanoseconds init_returns = 100 * ms;
constexpr Nanoseconds sample_period = 997 * us;
constexpr Nanoseconds posting = 200;
constexpr uint64_t communicator = 77;

Nanoseconds simulated_now = 0;

Role role_of(const std::string& function) {
    if (function == "MPI_Finalize") return Role::shut_down;
    if (function == "MPI_Test") return Role::poll;
    if (function.starts_with("MPI_File")) return Role::file;
    const bool is_collective = function == "MPI_Barrier" || function == "MPI_Bcast" || function == "MPI_Allreduce";
    return is_collective ? Role::collective : Role::point_to_point;
}

}  // namespace

Run::Run(int rank_count, int node_count, uint64_t budget) : nodes(node_count), ranks(rank_count), logs_(rank_count) {
    code_.binaries = {{"/app"}, {"/lib/libc.so.6"}};
    for (int node = 0; node < node_count; node++) nodes[node].facts.name = "node" + std::to_string(node);
    for (int rank = 0; rank < rank_count; rank++) {
        ranks[rank].now = logs_[rank].previous_end = logs_[rank].skipped.start = init_returns;
        ranks[rank].facts = {.pid = 100 + rank, .name = "app", .exit_code = 0};
        logs_[rank].unsampled = sample_period * rank / rank_count;
        logs_[rank].budget.events = budget;
        logs_[rank].budget.wall = [] { return simulated_now; };
        logs_[rank].thinning.open(logs_[rank].budget);
    }
}

Run::~Run() {
    std::error_code ignored;
    if (!path_.empty()) remove_all(path_, ignored);
}

uint32_t Run::location(const std::string& function) {
    const auto [entry, is_new] = locations_.try_emplace(function, locations_.size() + 1);
    if (is_new) {
        code_.location_binaries.push_back(function.starts_with("mem") ? 2 : 1);
        code_.location_addresses.push_back(entry->second);
        code_.names.strings.push_back(function);
        code_.names.locations.push_back(entry->second);
        code_.names.functions.push_back(entry->second);
    }
    return entry->second;
}

uint32_t Run::site(const std::string& function) {
    const auto [entry, is_new] = sites_.try_emplace(function, sites_.size() + 1);
    if (is_new) code_.sites.push_back({function, role_of(function), location("main")});
    return entry->second;
}

void Run::compute(int rank, const std::string& path, Nanoseconds time) {
    Log& log = logs_[rank];
    ranks[rank].now += time;
    if ((log.unsampled += time) < sample_period) return;
    uint32_t stack = 0;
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
        log.samples.push_back({ranks[rank].now - log.unsampled - 1, sample_period, stack, log.last_site, false, true});
    }
}

void Run::compute_all(const std::string& path, Nanoseconds time) {
    for (int rank = 0; rank < std::ssize(ranks); rank++) compute(rank, path, time);
}

void Run::record(int rank, const format::Event& event, std::vector<Part> parts, bool posts) {
    Log& log = logs_[rank];
    const bool is_call = event.kind == format::EventKind::call;
    auto& cell = log.cells[{
        is_call ? Counted::calls : Counted::untimed_polls, event.site,
        is_call ? std::max<int>(std::bit_width(static_cast<uint64_t>(event.busy)), format::least_duration_key) : 0}];
    cell[0] += event.calls;
    cell[1] += event.busy;
    simulated_now = ranks[rank].now = event.end;
    if (log.thinning.keeps(log.previous_end, event.end, posts)) {
        if (log.skipped.calls != 0) log.events.push_back({log.skipped, {}});
        log.thinning.spend(1 + parts.size() + (log.skipped.calls != 0 ? 1 : 0));
        log.events.emplace_back(event, std::move(parts));
        log.skipped = {.kind = format::EventKind::skipped, .start = event.end, .calls = 0};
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
    record(rank, {format::EventKind::call, site(function), start, end, end - start}, std::move(parts),
           function.starts_with("MPI_I"));
}

void Run::poll(int rank, uint64_t polls, Nanoseconds busy, Nanoseconds work) {
    const Nanoseconds start = ranks[rank].now;
    logs_[rank].last_site = site("MPI_Test");
    compute(rank, "between_polls", work);
    record(rank, {format::EventKind::polls, site("MPI_Test"), start, start + busy + work, busy, polls}, {}, false);
}

void Run::stand_in(int rank, const std::string& function, const std::vector<format::Awaited>& awaited) {
    finalizes = false;
    ranks[rank].standing = {
        {0, site(function), ranks[rank].now, false, awaited, static_cast<uint32_t>(awaited.size())}};
}

Part Run::message(PartKind kind, int rank, int peer, uint64_t bytes) {
    return {kind,  format::Needs::all, peer, 5, ++logs_[rank].numbers[{peer, kind == PartKind::receive}], communicator,
            bytes, ranks[rank].now};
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
    const Nanoseconds last = std::ranges::max(ranks, {}, &Rank::now).now;
    const auto size = static_cast<int>(ranks.size());
    collectives_++;
    for (int rank = 0; rank < size; rank++) {
        wait_until(rank, last);
        call(rank, function, last + latency,
             {{PartKind::collective, format::Needs::all, format::no_peer, size, collectives_, communicator, 8,
               ranks[rank].now}});
        if (nodes.size() > 1) logs_[rank].thinning.synchronise(last + latency);
    }
}

void Run::broadcast(int root) {
    const Nanoseconds sent = ranks[root].now;
    const auto size = static_cast<int>(ranks.size());
    collectives_++;
    for (int rank = 0; rank < size; rank++) {
        wait_until(rank, sent);
        call(rank, "MPI_Bcast", std::max(sent, ranks[rank].now) + latency,
             {{PartKind::collective, rank == root ? format::Needs::nobody : format::Needs::root, root, size,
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

format::ProcessUpdate Run::describe(int rank, std::string& frames, uint32_t& count) {
    const Rank& own = ranks[rank];
    Log& log = logs_[rank];
    const auto time = [&](Nanoseconds since) { return job_start + nodes[rank % nodes.size()].clock(since); };
    format::ProcessUpdate update{
        .id = static_cast<uint32_t>(rank), .process = own.facts, .threads = own.other_threads, .now = own.standing};
    update.threads.push_back(own.thread);
    for (format::Thread& thread : update.threads) thread.started_ns = time(1);
    for (format::Now& now : update.now) now.since_ns = time(now.since_ns);
    for (const auto& [key, values] : log.cells) {
        update.growth.push_back(update.cells.size());
        update.growth.insert(update.growth.end(), values.begin(), values.end());
        update.cells.push_back({std::get<0>(key), 0, std::get<1>(key), std::get<2>(key)});
    }
    const auto close = [&](auto& writer, format::FrameKind kind) {
        update.blocks.push_back(writer.block());
        update.blocks.back().frame = count++;
        frames += make_frame(kind, writer.content());
        writer.clear();
    };
    if (log.skipped.calls != 0) log.events.push_back({log.skipped, {}});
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
    if (!log.samples.empty()) close(samples, format::FrameKind::samples);
    return update;
}

void Run::write() {
    std::string name = std::filesystem::temp_directory_path() / "made-up-XXXXXX";
    path_ = mkdtemp(name.data());
    const auto size = static_cast<int>(ranks.size());
    const Nanoseconds last = std::ranges::max(ranks, {}, &Rank::now).now;
    const Nanoseconds end = last + (finalizes ? ms : 2000 * ms);
    for (int rank = 0; rank < size; rank++) {
        const auto time = [&](Nanoseconds since) { return job_start + nodes[rank % nodes.size()].clock(since); };
        format::Process& facts = ranks[rank].facts;
        facts.started_ns = time(1);
        facts.ended_ns = time(end);
        facts.mpi = {1, rank, size, "", time(init_returns), finalizes ? time(ranks[rank].now) : 0};
        if (!finalizes) continue;
        wait_until(rank, last);
        call(rank, "MPI_Finalize", end);
    }
    format::write_job(path_, {{.command = {"app"}, .started_ns = job_start, .is_around = true}, format::JobEnd{end}});
    for (size_t node = 0; node < nodes.size(); node++) {
        format::Update first = code_;
        first.node = nodes[node].facts;
        first.time_ns = first.wall_ns = job_start + nodes[node].clock(0);
        format::Update final{.time_ns = job_start + nodes[node].clock(end), .load = nodes[node].load, .is_last = true};
        final.wall_ns = final.time_ns;
        std::string frames = make_frame(format::FrameKind::update, encode(first));
        uint32_t count = 0;
        for (size_t rank = node; rank < ranks.size(); rank += nodes.size())
            final.processes.push_back(describe(static_cast<int>(rank), frames, count));
        format::NodeWriter writer(format::node_log(path_, nodes[node].facts.name));
        writer.add(frames + make_frame(format::FrameKind::update, encode(final)));
        writer.store({});
    }
}

const analysis::Analysis& Run::analysis() {
    if (!analysis_) {
        write();
        run_ = std::make_unique<model::Run>(model::load_run(path_));
        analysis_ = std::make_unique<analysis::Analysis>(*run_);
    }
    return *analysis_;
}

std::vector<Row> Run::table(const std::string& name, table::By by) {
    table::Table made = analysis::table_kind(name).make({analysis(), by});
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
