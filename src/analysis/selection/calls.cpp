// Narrows the counters of MPI calls. For example, a site has counted 1,000 calls. The log has 400 of them, of which 100
// are selected, so it keeps those and about a quarter of the other 600.
#include <cmath>

#include "analysis/selection/narrowing.hpp"
#include "store/model/streams.hpp"

namespace parscope::analysis {
namespace {

using model::Counter;
using schema::Counted;
using schema::PartKind;

// What the log has of one sum: among all that the counters cover, and in the periods.
struct Seen {
    double all = 0;
    double selected = 0;

    void add(double amount, double counted_share, double selected_share) {
        *this = {all + amount * counted_share, selected + amount * selected_share};
    }
    double share_or(double otherwise) const { return all > 0 ? selected / all : otherwise; }
    double narrowed(double total, double unlogged_share) const {
        return selected + std::max(total - all, 0.0) * unlogged_share;
    }
};

// Of a site, or of the messages between the rank and a peer.
struct SeenCalls {
    Seen calls, time, sent_bytes, received, received_bytes;
};

using PeerCalls = std::map<std::pair<Counted, int32_t>, SeenCalls>;

struct ThreadLog {
    std::map<SiteId, SeenCalls> sites;
    SeenCalls skipped;
    SeenCalls straddling;  // skipped across a region's ends, where time says little about which calls were inside
    std::vector<model::RunningTotal> history;

    bool skips_selected() const { return skipped.calls.selected + straddling.calls.all > 0; }
};

class LogReader {
public:
    LogReader(const Run& run, const Cut& cut, PeerCalls& peers) : run_(run), cut_(cut), peers_(peers) {}

    ThreadLog read(const Process& process, const model::Thread& thread) {
        Nanoseconds last_end = -model::never;
        for (model::EventStream stream(process, thread, cut_.loaded); stream.next();) {
            if (stream.event.start > cut_.loaded.to) break;
            last_end = stream.event.end;
            remember(stream.event);
            if (stream.event.end >= cut_.loaded.from) add(stream.event, stream.parts);
        }
        for (const format::Now& call : process.now) {
            const Nanoseconds end = cut_.loaded.to;
            if (call.thread == thread.facts.number && !call.is_polling && last_end <= call.since_ns)
                add({.site = call.site, .start = call.since_ns, .end = end, .busy = end - call.since_ns, .calls = 0},
                    {});
        }
        return std::move(log_);
    }

private:
    void add(const format::Event& event, std::span<const format::Part> parts) {
        const Range time{event.start, std::max(event.end, event.start + 1)};
        const double loaded = seconds(time.within(cut_.loaded).length()) / seconds(time.length());
        const double selected = seconds(cut_.periods.time_in(time)) / seconds(time.length());
        const bool is_one = event.kind == schema::EventKind::call;
        const bool straddles = cut_.selection.is_region && selected > 0 && selected < 1;
        SeenCalls& site = event.kind != schema::EventKind::skipped ? log_.sites[event.site]
                          : straddles                              ? log_.straddling
                                                                   : log_.skipped;
        // The counters have a call once it has ended. It is selected if most of it is.
        const double is_counted = !is_one ? loaded : event.end <= cut_.loaded.to ? 1 : 0;
        const double is_selected = !is_one ? selected : std::round(selected);
        site.calls.add(static_cast<double>(event.calls), is_counted, is_selected);
        site.time.add(static_cast<double>(event.busy), loaded, selected);
        if (selected > 0 && !starts_or_ends_mpi(run_.code.sites[event.site].role))
            log_.history.push_back({event.end, last_total(log_.history, model::never) +
                                                   Nanoseconds(static_cast<double>(event.busy) * selected)});
        for (const format::Part& part : parts) add(part, site, is_counted, is_selected);
    }

    void add(const format::Part& part, SeenCalls& site, double is_counted, double is_selected) {
        const auto bytes = static_cast<double>(part.bytes);
        if (part.kind == PartKind::receive) {
            SeenCalls& peer = peers_[{Counted::messages, part.peer}];
            peer.received.add(1, is_counted, is_selected);
            peer.received_bytes.add(bytes, is_counted, is_selected);
            // Its bytes belong to the call that posted it.
            const auto poster = std::ranges::lower_bound(latest_, part.posted, {}, &Start::first);
            if (poster != latest_.end() && poster->first == part.posted)
                log_.sites[poster->second].received_bytes.add(bytes, is_counted, is_selected);
        } else if (part.kind == PartKind::send || part.kind == PartKind::send_posted || part.kind == PartKind::access) {
            SeenCalls& peer =
                peers_[{part.kind == PartKind::access ? Counted::one_sided : Counted::messages, part.peer}];
            peer.calls.add(1, is_counted, is_selected);
            for (SeenCalls* calls : {&peer, &site}) calls->sent_bytes.add(bytes, is_counted, is_selected);
        } else if (part.kind == PartKind::collective || part.kind == PartKind::collective_posted) {
            for (Seen* sum : {&site.sent_bytes, &site.received_bytes}) sum->add(bytes, is_counted, is_selected);
        }
    }

    void remember(const format::Event& call) {
        constexpr size_t max_remembered = 1U << 14;
        if (latest_.size() == max_remembered) latest_.pop_front();
        latest_.emplace_back(call.start, call.site);
    }

    using Start = std::pair<Nanoseconds, SiteId>;

    const Run& run_;
    const Cut& cut_;
    PeerCalls& peers_;
    ThreadLog log_;
    std::deque<Start> latest_;
};

using Counters = std::vector<Counter*>;

template <class Number>
double total_of(const Counters& counters, Number Counter::*sum) {
    double total = 0;
    for (const Counter* counter : counters) total += static_cast<double>(counter->*sum);
    return total;
}

// Each keeps its share of the total, and what is rounded off goes to the next.
template <class Number>
void set_total(const Counters& counters, Number Counter::*sum, double total) {
    const double old_total = total_of(counters, sum);
    double due = old_total > 0 ? 0 : total;
    int64_t given = 0;
    for (Counter* counter : counters) {
        if (old_total > 0) due += static_cast<double>(counter->*sum) * total / old_total;
        const int64_t own = std::llround(due) - given;
        counter->*sum = Number(own);
        given += own;
    }
}

template <class Number>
void scale_total(const Counters& counters, Number Counter::*sum, double share) {
    set_total(counters, sum, total_of(counters, sum) * share);
}

// `calls` are those counted, or 0 if the log has all. Only messages' bytes are logged as they are counted, and others
// go by their shares.
void narrow_bytes(const Counters& counters, const SeenCalls& seen, double calls, double unlogged_share,
                  bool are_messages) {
    const double logged = calls > 0 ? std::min(seen.calls.all / calls, 1.0) : 1;
    const auto narrow = [&](uint64_t Counter::*sum, const Seen& bytes) {
        if (are_messages && calls == 0 && bytes.all > 0 && total_of(counters, sum) > 0)
            return set_total(counters, sum, bytes.selected);
        scale_total(counters, sum, logged * bytes.share_or(seen.calls.share_or(0)) + (1 - logged) * unlogged_share);
    };
    narrow(&Counter::sent_bytes, seen.sent_bytes);
    narrow(&Counter::received_bytes, seen.received_bytes);
}

struct SiteCounters {
    Counters by_time;
    Counters by_size;
    Counters all;
};

// For each site, the selected share of what the log lacks of a sum. It is like that of the site's logged calls, but all
// sites together have as much as the log says was skipped in the periods.
template <class Number>
std::map<SiteId, double> unlogged_shares(const std::map<SiteId, SiteCounters>& sites, ThreadLog& log, const Cut& cut,
                                         Number Counter::*sum, Seen SeenCalls::*seen) {
    const Seen& skipped = log.skipped.*seen;
    const double straddling = (log.straddling.*seen).all;
    const double usual = straddling > 0 ? cut.share_of({}) : skipped.share_or(cut.share_of({}));
    std::map<SiteId, double> shares;
    Seen unlogged;
    for (const auto& [site, counters] : sites) {
        const Seen& calls = log.sites[site].calls;
        shares[site] = (calls.selected + usual) / (calls.all + 1);
        if (calls.all > 0)
            unlogged.add(std::max(total_of(counters.by_time, sum) - (log.sites[site].*seen).all, 0.0), 1, shares[site]);
    }
    const double guessed = unlogged.share_or(0);
    const double factor = guessed > 0 && skipped.all > 0
                              ? (skipped.selected + straddling * guessed) / (skipped.all + straddling) / guessed
                              : 1;
    for (auto& [site, share] : shares) share = std::min(share * (log.sites[site].calls.all > 0 ? factor : 1), 1.0);
    return shares;
}

void narrow_sites(const Run& run, const std::map<SiteId, SiteCounters>& sites, ThreadLog& log, const Cut& cut) {
    auto call_shares = unlogged_shares(sites, log, cut, &Counter::count, &SeenCalls::calls);
    auto time_shares = unlogged_shares(sites, log, cut, &Counter::time, &SeenCalls::time);
    const std::vector<double>& sampled = cut.periods.site_shares;
    if (log.skips_selected()) cut.selection.estimated.insert(schema::Probe::mpi);
    for (const auto& [site, counters] : sites) {
        const SeenCalls& seen = log.sites[site];
        if (!sampled.empty()) call_shares[site] = time_shares[site] = sampled[site];
        const double calls = total_of(counters.by_time, &Counter::count);
        const double time = total_of(counters.by_time, &Counter::time);
        const schema::Role role = run.code.sites[site].role;
        const bool is_always_logged = role != schema::Role::local && role != schema::Role::poll;
        const bool is_logged = sampled.empty() && (seen.calls.all + 0.5 >= calls ||
                                                   (is_always_logged && cut.has_all_events && !log.skips_selected()));
        const double kept_calls = is_logged ? seen.calls.selected : seen.calls.narrowed(calls, call_shares[site]);
        const double kept_time = is_logged ? seen.time.selected : seen.time.narrowed(time, time_shares[site]);
        if (!is_logged && kept_calls > 0) cut.selection.estimated_calls.insert(run.code.sites[site].function);
        narrow_bytes(counters.all, seen, is_logged ? 0 : calls, call_shares[site],
                     role == schema::Role::point_to_point);
        set_total(counters.by_time, &Counter::count, kept_calls);
        set_total(counters.by_time, &Counter::time, kept_time);
        scale_total(counters.by_size, &Counter::count, calls > 0 ? kept_calls / calls : 0);
        scale_total(counters.by_size, &Counter::time, time > 0 ? kept_time / time : 0);
    }
}

// `share` is that of the calls that move messages, which the log's own messages and the others must add up to.
void narrow_peer(const Counters& counters, const SeenCalls& seen, double share, bool is_logged) {
    const double calls = total_of(counters, &Counter::count);
    const double received = total_of(counters, &Counter::received_count);
    const double unlogged = calls - seen.calls.all;
    if (unlogged > 0) share = std::clamp((calls * share - seen.calls.selected) / unlogged, 0.0, 1.0);
    if (is_logged) share = 0;
    set_total(counters, &Counter::count, seen.calls.narrowed(calls, share));
    set_total(counters, &Counter::received_count, seen.received.narrowed(received, share));
    narrow_bytes(counters, seen, is_logged ? 0 : calls, share, true);
}

// So that it ends with what the counters now have. Without a log it follows the periods.
void fit_history(std::vector<model::RunningTotal>& history, const model::Periods& periods, Nanoseconds total) {
    if (last_total(history, model::never) == 0) {
        history.clear();
        for (const Range& period : periods.all()) history.push_back({period.to, periods.time_in({.to = period.to})});
    }
    const double factor = seconds(total) / std::max(seconds(last_total(history, model::never)), 1e-9);
    for (model::RunningTotal& entry : history) entry.spent = Nanoseconds(static_cast<double>(entry.spent) * factor);
}

}  // namespace

MpiHistories narrow_calls(const Run& run, Process& process, const Cut& cut) {
    std::map<uint32_t, std::map<SiteId, SiteCounters>> threads;
    std::map<std::pair<Counted, int32_t>, Counters> of_peers;
    for (Counter& counter : process.counters) {
        const format::Cell& cell = counter.cell;
        if (cell.what == Counted::messages || cell.what == Counted::one_sided) {
            of_peers[{cell.what, cell.key}].push_back(&counter);
        } else if (cell.what == Counted::sizes || is_time_in_calls(cell.what)) {
            SiteCounters& site = threads[cell.thread][cell.site];
            (cell.what == Counted::sizes ? site.by_size : site.by_time).push_back(&counter);
            site.all.push_back(&counter);
        } else {
            scale_total({&counter}, &Counter::count, cut.share_of({}));
        }
    }
    const auto sent_calls = [&] {
        double calls = 0;
        for (const Counter& counter : process.counters)
            if (counter.cell.what == Counted::sizes &&
                run.code.sites[counter.cell.site].role != schema::Role::collective)
                calls += static_cast<double>(counter.count);
        return calls;
    };
    const double calls_before = sent_calls();
    PeerCalls peers;
    MpiHistories histories;
    bool is_logged = cut.has_all_events && cut.periods.site_shares.empty();
    for (const auto& [number, sites] : threads) {
        const bool reads_log = cut.periods.site_shares.empty() && !cut.periods.all().empty();
        ThreadLog log = reads_log ? LogReader(run, cut, peers).read(process, process.threads[number]) : ThreadLog();
        narrow_sites(run, sites, log, cut);
        is_logged &= !log.skips_selected();
        Nanoseconds in_mpi = 0;
        for (const Counter& counter : process.counters)
            if (counter.cell.thread == number && is_mpi_time(run, counter)) in_mpi += counter.time;
        fit_history(histories[number] = std::move(log.history), cut.periods, in_mpi);
    }

    const double share = calls_before > 0 ? sent_calls() / calls_before : 0;
    for (const auto& [peer, counters] : of_peers) narrow_peer(counters, peers[peer], share, is_logged);
    std::erase_if(process.counters, [](const Counter& counter) {
        return counter.count == 0 && counter.time == 0 && counter.received_count == 0 && counter.sent_bytes == 0 &&
               counter.received_bytes == 0;
    });
    return histories;
}

}  // namespace parscope::analysis
