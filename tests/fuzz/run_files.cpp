// The targets for the run's own format, from its frames up to its tables.
#include "analysis/mpi/cache/cache.hpp"
#include "analysis/mpi/cache/results.hpp"
#include "analysis/table/packing.hpp"
#include "analysis/table/selection.hpp"
#include "analysis/tables.hpp"
#include "error/error.hpp"
#include "fuzz/targets.hpp"
#include "store/format/wire.hpp"
#include "store/model/sealed.hpp"
#include "store/model/streams.hpp"

namespace parscope::fuzz {
namespace {

using format::FrameKind;

struct Frame {
    FrameKind kind;
    std::string content;
};

// The job's, then its node's.
std::vector<Frame> frames_of(const std::filesystem::path& run) {
    std::vector<Frame> frames;
    for (const std::filesystem::path& path : {run / "job", format::node_logs(run).back()}) {
        const auto file = format::FrameFile::open(path, true);
        for (const format::FramePlace& place : file->frames())
            frames.push_back({place.kind, file->content(place).value_or("")});
    }
    return frames;
}

const std::vector<std::vector<Frame>>& sound_runs() {
    static const std::vector<std::vector<Frame>> runs = [] {
        std::vector<std::vector<Frame>> all;
        for (const char* name :
             {"nodes", "annotated", "threads", "gpu", "worlds", "from-clog2", "from-lam", "from-gprof"})
            all.push_back(frames_of(std::string(PARSCOPE_TESTS_FOLDER "/runs/version-1-") + name));
        return all;
    }();
    return runs;
}

// The first of that kind in each run.
Seeds contents(FrameKind kind) {
    Seeds seeds;
    for (const std::vector<Frame>& run : sound_runs())
        if (const auto found = std::ranges::find(run, kind, &Frame::kind); found != run.end())
            seeds.push_back(found->content);
    return seeds;
}

void parse_frames(std::string_view bytes) {
    const format::NodeFrames node = format::read_node_frames(write_file("node.log", bytes));
    for (const format::StoredFrame& frame : node.frames) frame.file->content(frame.place);
    if (node.frames.empty()) format::read_job(write_file("job", bytes).parent_path());
}

Seeds framed_files() { return {read_file("runs/version-1/job"), read_file("runs/version-1/node1.log")}; }

// A node's other files, beside a sound log. A collector reads them too, and goes on from there.
void parse_folder(std::string_view bytes) {
    static const std::string log = read_file("runs/version-1-killed/node1.log");
    const std::filesystem::path run = write_file("node1.log", log).parent_path();
    write_file("node1.tail", bytes);
    format::for_each_update(format::read_node_frames(run / "node1.log"), [](const format::Update&, auto) {});
    const format::NodeWriter writer(run / "node1.log");
    if (writer.length() < log.size()) throw std::logic_error("a collector has shortened a sound log");
    format::read_stacks(write_file("node1.stacks", bytes));
}

Seeds tails_and_stacks() {
    return {read_file("runs/version-1-killed/node1.tail"), read_file("runs/version-1-killed/node1.stacks")};
}

// What has been decoded is encoded in a way that decodes to the same.
template <class Message>
bool survives_the_wire(std::string_view bytes) {
    Message first;
    Message second;
    if (!format::decode(bytes, first)) return false;
    const std::string encoded = format::encode(first);
    if (!format::decode(encoded, second) || format::encode(second) != encoded)
        throw std::logic_error("a message changes on the wire");
    return true;
}

void parse_messages(std::string_view bytes) {
    const std::array fits{survives_the_wire<format::Job>(bytes), survives_the_wire<format::JobEnd>(bytes),
                          survives_the_wire<format::Update>(bytes), survives_the_wire<format::Tail>(bytes),
                          survives_the_wire<format::Stacks>(bytes)};
    if (std::ranges::count(fits, true) == 0) throw Error("it is no message");
}

Seeds messages() {
    Seeds seeds = contents(FrameKind::update);
    for (const std::string& job : contents(FrameKind::job)) seeds.push_back(job);
    return seeds;
}

void parse_events(std::string_view bytes) {
    format::EventReader reader;
    reader.open(std::string(bytes));
    for (format::EventBatch batch; reader.read(batch);) continue;
}

// A fuzzer cannot get past checksums, so a run is given as plain frames: a mark, a byte for the kind, and the content.
constexpr std::string_view frame_mark = "<frame>";

Seeds plain_runs() {
    Seeds seeds;
    for (const std::vector<Frame>& run : sound_runs()) {
        std::string& seed = seeds.emplace_back();
        for (const Frame& frame : run) seed += std::string(frame_mark) + static_cast<char>(frame.kind) + frame.content;
    }
    return seeds;
}

model::Run load_plain_run(std::string_view bytes) {
    std::string job = format::file_header();
    std::string log = format::file_header();
    format::Chain chain;
    for (size_t at = bytes.find(frame_mark); at != bytes.npos && at + frame_mark.size() < bytes.size();) {
        const auto kind = static_cast<FrameKind>(bytes[at + frame_mark.size()]);
        bytes.remove_prefix(at + frame_mark.size() + 1);
        at = bytes.find(frame_mark);
        std::string content(bytes.substr(0, at));
        if (kind == FrameKind::job || kind == FrameKind::job_end) {
            job += make_frame(kind, content);
            continue;
        }
        // With its stored chain, a change to any frame would end the reading there.
        if (format::Update update; kind == FrameKind::update && format::decode(content, update)) {
            update.chain = chain.value;
            content = format::encode(update);
        }
        const std::string frame = make_frame(kind, content);
        chain.add(frame);
        log += frame;
    }
    write_file("node.log", log);
    return model::load_run(write_file("job", job).parent_path());
}

void parse_run(std::string_view bytes) {
    const model::Run run = load_plain_run(bytes);
    uint64_t damaged = 0;
    for (const model::Process& process : run.processes) {
        for (const auto& [number, thread] : process.threads) {
            for (model::EventStream events(process, thread); events.next();) continue;
            model::samples_of(process, thread, damaged);
            model::for_each_span(process, thread, {}, [](const model::Series&, const format::Span&) {});
        }
    }
}

void make_tables(std::string_view bytes) {
    const model::Run run = load_plain_run(bytes);
    const analysis::Analysis analysis(run);
    for (const analysis::TableKind& kind : analysis::table_kinds()) kind({analysis});
}

// Its cache is looked for in the scratch folder.
const model::Run& analysed_run() {
    static const model::Run run = [] {
        model::Run loaded = model::load_run(PARSCOPE_TESTS_FOLDER "/runs/version-1-nodes");
        loaded.path = scratch_folder();
        return loaded;
    }();
    return run;
}

// What `parscope analyze` caches, and what its processes hand each other.
void parse_results(std::string_view bytes) {
    namespace cache = analysis::cache;
    const model::Run& run = analysed_run();
    const analysis::Analysis analysis(run);
    cache::unpack_round(bytes, run);
    cache::unpack_bounds(bytes, run);
    static const analysis::Analysis lasting(run);
    cache::unpack_slice(bytes, run, lasting.profile(), run.processes.size(), run.segments.front().snapshots.size());
    if (!cache::unpack_waiting(bytes, run)) throw Error("these are no results");
    model::write_sealed(cache::cache_of(run), cache::seal_of(run), bytes);
    for (const char* name : {"summary", "sites", "waits", "efficiency", "activity", "findings", "clocks", "mpi-io"})
        analysis::table_kind(name)({analysis});
}

Seeds results() {
    remove(analysis::cache::cache_of(analysed_run()));
    return {analysis::cache::pack(analysis::Analysis(analysed_run()).waiting(), analysed_run())};
}

// What a run's stored summary holds.
void parse_stored_tables(std::string_view bytes) {
    std::optional<table::NamedTables> tables = table::unpack(bytes);
    if (!tables) throw Error("these are no tables");
    for (auto& [name, rows] : *tables) select_rows(rows, {.top = 1});
}

Seeds stored_tables() {
    const analysis::Analysis analysis(analysed_run());
    return {table::pack({{"summary", analysis::table_kind("summary")({analysis})},
                         {"sites", analysis::table_kind("sites")({analysis})}})};
}

}  // namespace

std::vector<Target> run_targets() {
    return {
        {"frames", parse_frames, framed_files},
        {"folder", parse_folder, tails_and_stacks},
        {"wire", parse_messages, messages},
        {"events", parse_events, [] { return contents(FrameKind::events); }},
        {"samples", [](std::string_view bytes) { format::read_samples(bytes); },
         [] { return contents(FrameKind::samples); }},
        {"spans", [](std::string_view bytes) { format::read_spans(bytes); }, [] { return contents(FrameKind::spans); }},
        {"run", parse_run, plain_runs},
        {"tables", make_tables, plain_runs},
        {"cache", parse_results, results},
        {"summary", parse_stored_tables, stored_tables}};
}

}  // namespace parscope::fuzz
