// The run as a whole: its code, its processes and its files.
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <chrono>

#include "error/error.hpp"
#include "error/replace.hpp"
#include "import/builder/state.hpp"
#include "store/format/folder.hpp"
#include "store/format/rights.hpp"

namespace parscope::importing {
namespace {

uint32_t string_number(RunState& run, const std::string& text) {
    if (text.empty()) return 0;
    const auto [known, is_new] = run.strings.try_emplace(text, run.strings.size() + 1);
    if (is_new) run.code.names.strings.push_back(text);
    return known->second;
}

uint32_t binary_number(RunState& run, const std::string& path) {
    if (path.empty()) return 0;
    const auto [known, is_new] = run.binaries.try_emplace(path, run.binaries.size() + 1);
    if (is_new) run.code.binaries.push_back({path});
    return known->second;
}

size_t node_number(RunState& run, const ProcessFacts& facts) {
    const std::string name = !facts.node.empty()   ? facts.node
                             : facts.has_own_clock ? fmt::format("(unknown {})", run.processes.size())
                                                   : "(unknown)";
    const auto [known, is_new] = run.node_numbers.try_emplace(name, run.nodes.size());
    if (is_new)
        run.append(run.nodes.emplace_back(NodeState{name, format::node_log(run.draft.path(), name)}),
                   format::file_header());
    return known->second;
}

}  // namespace

void require_at_most(size_t count, size_t limit, const char* things) {
    if (count > limit) [[unlikely]]
        throw Error(fmt::format("the recording has more than {} {}, which is too many to import", limit, things));
}

RunState::RunState(const std::filesystem::path& target) : draft(target), folder(target) {
    using namespace std::chrono;
    job.started_ns = Nanoseconds(nanoseconds(floor<microseconds>(system_clock::now().time_since_epoch())).count());
    job.key = fmt::format("import-{}", job.started_ns);
    job.version = PARSCOPE_VERSION;
    std::error_code error;
    job.directory = std::filesystem::current_path(error);
    const std::filesystem::path scratch = draft.path() / "gains";
    if (mkdir(draft.path().c_str(), format::run_folder_mode) != 0) fail_to_write();
    gains = Descriptor(open(scratch.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
    if (!gains || unlink(scratch.c_str()) != 0) fail_to_write();
}

void RunState::fail_to_write() const { throw system_error("cannot write " + folder.string()); }

// There may be more nodes than a process may have files open.
void RunState::append(NodeState& node, std::string_view bytes) const {
    const int file = open(node.log.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, format::run_file_mode);
    if (file < 0) fail_to_write();
    const bool is_written = pwrite_all(file, bytes, node.length);
    if (close(file) != 0 || !is_written) fail_to_write();
    if (node.length != 0) node.chain.add(bytes);  // the file's header is no frame
    node.length += bytes.size();
}

Nanoseconds RunState::boundary_after(Nanoseconds time) const {
    return (time / interval + (time % interval < 0 ? 0 : 1)) * interval;
}

MpiFunctionId RunState::add_function(std::string_view name, std::optional<MpiTraits> traits) {
    if (const auto known = function_ids.find(name); known != function_ids.end()) return known->second;
    require_at_most(functions.size(), RunBuilder::max_names, "MPI functions");
    functions.push_back({std::string(name), traits ? *traits : traits_of(name)});
    return function_ids[std::string(name)] = static_cast<MpiFunctionId>(functions.size() - 1);
}

SiteId RunState::site(MpiFunctionId called, LocationId caller) {
    const auto [known, is_new] = sites.try_emplace(static_cast<uint64_t>(called) << 32 | caller, sites.size() + 1);
    if (is_new) {
        require_at_most(sites.size(), RunBuilder::max_names, "places that call MPI");
        code.sites.push_back({function(called).name, function(called).traits.role, caller});
        function(called).was_called = true;
    }
    return known->second;
}

void RunState::omit(std::string_view what, uint64_t count, std::string_view why) {
    if (count == 0) return;
    std::vector<format::Omission>& all = source.omissions;
    const auto known = std::ranges::find(all, what, &format::Omission::what);
    (known != all.end() ? *known : all.emplace_back(format::Omission{std::string(what), 0, std::string(why)})).count +=
        count;
}

uint32_t ProcessState::add_series(format::Entry series) {
    std::vector<format::Entry>& all = described.ledger.entries;
    require_at_most(all.size() + 1, RunBuilder::max_names,
                    "different regions, marks, parameters or arcs in one process");
    all.push_back(std::move(series));
    return all.size();
}

ThreadBuilder ProcessBuilder::thread(uint32_t number, std::string_view name) {
    auto known = state_->threads.find(number);
    if (known == state_->threads.end()) {
        require_at_most(++state_->run.threads, RunBuilder::max_threads, "threads");
        known = state_->threads.emplace(number, ThreadState{state_->run, *state_, {.number = number}}).first;
    }
    if (!name.empty()) known->second.facts.name = name;
    return ThreadBuilder(known->second);
}

void ProcessBuilder::set_program(std::string_view name, int32_t pid) {
    state_->given.name = name;
    state_->given.pid = pid;
}

void ProcessBuilder::set_cpu_times(Nanoseconds user, Nanoseconds system) {
    state_->facts.user_ns = user;
    state_->facts.system_ns = system;
    state_->has_cpu_times = true;
}

void ProcessBuilder::set_exit_code(int32_t code) { state_->facts.exit_code = code; }

void ProcessBuilder::set_parameter(std::string_view name, std::string_view value) {
    state_->add_series({.form = state_->run.record_type<schema::Parameter>(),
                        .texts = texts_of<schema::Parameter>({.name = name, .value = value})});
}

RunBuilder::RunBuilder(const std::filesystem::path& folder) : state_(std::make_unique<RunState>(folder)) {}
RunBuilder::~RunBuilder() = default;

void RunBuilder::set_source(std::string_view format, std::span<const std::filesystem::path> paths) {
    state_->source.format = format;
    state_->source.paths.assign(paths.begin(), paths.end());
}

void RunBuilder::set_tool(std::string_view tool) { state_->source.tool = tool; }
void RunBuilder::set_command(std::vector<std::string> command) { state_->job.command = std::move(command); }
void RunBuilder::set_start(Nanoseconds time) {
    if (state_->anchor) return;
    state_->anchor = time;
    state_->starts_at_anchor = true;
}

void RunBuilder::set_sampling(Callers callers, int64_t one_sample, std::string_view event) {
    state_->source.callers = callers;
    state_->source.one_sample = one_sample;
    state_->job.sample_on = event;
}

void RunBuilder::omit(std::string_view what, uint64_t count, std::string_view why) { state_->omit(what, count, why); }

// Its number serves as its address, which no table shows for an imported run.
LocationId RunBuilder::place(const Place& place) {
    RunState& run = *state_;
    const uint32_t binary = binary_number(run, place.module);
    const uint32_t function = string_number(run, place.function.empty() ? "(unknown)" : place.function);
    const uint32_t file = string_number(run, place.file);
    const LocationId number(run.places.size() + 1);
    const auto [known, is_new] =
        run.places.try_emplace({binary, function, file, place.line, place.inlined_into}, number);
    if (!is_new) return known->second;
    run.code.location_binaries.push_back(binary);
    run.code.location_addresses.push_back(number);
    format::Names& names = run.code.names;
    const auto add_row = [&](uint32_t its_function, uint32_t its_file, uint32_t its_line) {
        require_at_most(names.locations.size() + 1, max_names, "source lines");
        names.locations.push_back(number);
        names.functions.push_back(its_function);
        names.files.push_back(its_file);
        names.lines.push_back(its_line);
    };
    add_row(function, file, place.line);
    if (const size_t outer = place.inlined_into; outer != 0)
        for (size_t row = run.name_rows.at(outer - 1); row < run.name_rows.at(outer); row++)
            add_row(names.functions[row], names.files[row], names.lines[row]);
    run.name_rows.push_back(names.locations.size());
    return known->second;
}

StackId RunBuilder::stack(StackId caller, LocationId place) {
    RunState& run = *state_;
    const auto [known, is_new] = run.stacks.try_emplace(uint64_t{caller} << 32 | place, run.stacks.size() + 1);
    if (is_new) {
        require_at_most(run.stacks.size(), max_names, "stacks");
        run.code.stack_parents.push_back(caller);
        run.code.stack_locations.push_back(place);
    }
    return known->second;
}

RegionId RunBuilder::region(const RegionStyle& style) {
    RunState& run = *state_;
    const auto [known, is_new] = run.region_ids.try_emplace({style.name, style.kind, style.file, style.line},
                                                            static_cast<RegionId>(run.regions.size()));
    if (is_new) {
        require_at_most(run.regions.size(), max_names, "regions");
        run.regions.push_back(style);
        if (style.name.empty()) run.regions.back().name = "(unnamed)";
        // Its line is where it begins, and not where it calls.
        run.region_places.push_back(place({run.regions.back().name}));
    }
    return known->second;
}

MpiFunctionId RunBuilder::mpi_function(std::string_view name) { return state_->add_function(name); }

ProcessBuilder RunBuilder::add_process(const ProcessFacts& facts) {
    RunState& run = *state_;
    const Rank rank = facts.rank.value_or(Rank(run.processes.size()));
    if (rank < 0 || facts.world_size < 0) throw Error("the recording has a negative rank or number of ranks");
    require_at_most(std::max<size_t>(rank + size_t{1}, facts.world_size), max_threads, "ranks");
    if (facts.rank && run.ranks.contains({facts.world, rank}))
        throw Error(fmt::format("the recording has rank {} twice", rank));
    const size_t node = node_number(run, facts);
    std::vector<ProcessState*>& neighbours = run.nodes[node].processes;
    ProcessState& process =
        run.processes.emplace_back(ProcessState{run, facts, node, static_cast<uint32_t>(neighbours.size()), rank});
    neighbours.push_back(&process);
    if (facts.rank) run.ranks[{facts.world, rank}] = &process;
    ProcessBuilder builder(process);
    builder.thread(0);
    return builder;
}

void RunBuilder::finish() {
    if (state_->processes.empty()) throw Error("the recording holds no process");
    write_snapshots(*state_);
    state_->gains = {};  // NFS keeps a name for it while it is open
    state_->draft.publish();
}

}  // namespace parscope::importing
