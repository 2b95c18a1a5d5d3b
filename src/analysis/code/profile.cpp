#include "analysis/code/profile.hpp"

#include <cmath>

#include "analysis/code/compiling.hpp"
#include "analysis/code/python.hpp"
#include "analysis/gpu/frames.hpp"
#include "analysis/threads/blocking.hpp"
#include "schema/python.hpp"
#include "schema/threads.hpp"
#include "store/model/streams.hpp"

namespace parscope::analysis {

using model::Place;

class Profile::PathFinder {
public:
    PathFinder(const Run& run, Profile& profile)
        : code_(run.code), profile_(profile), cuda_(run.code), has_teams_(has_teams(run)) {
        const model::Code& code = run.code;
        for (uint32_t binary = 0; binary < code.binaries.size(); binary++)
            is_parscope_.push_back(code.module_name(binary) == "libparscope.so" ||
                                   code.module_name(binary) == "libparscope_cuda.so");
        for (const format::Site& site : code.sites)
            if (!site.method.empty() && (pickles(site) || !methods_.contains(site.location)))
                methods_[site.location] = &site;
    }

    PathId path_of(const format::Sample& sample) {
        const SiteId site = sample.in_call ? sample.site : SiteId();
        const auto [entry, is_new] =
            known_.try_emplace(uint64_t{sample.stack} << 32 | site << 1 | (sample.is_whole ? 1 : 0));
        if (is_new) entry->second = find(sample.stack, site, sample.is_whole);
        return entry->second;
    }

    PathId path_of(const BlockingCall& call) {
        const auto [entry, is_new] = of_calls_.try_emplace(&call);
        if (!is_new) return entry->second;
        std::vector<LocationId> frames;
        for (const model::Series* frame = &call; frame != nullptr && frame->location != 0; frame = frame->parent)
            frames.insert(frames.begin(), frame->location);
        drop_start(frames);
        const PathId root = call.is_whole && !frames.empty() ? 0 : step(0, {code_.cut_stack});
        const PathId compiler = inside_compiler(root, frames);
        const PathId caller = compiler != 0 ? compiler : extend(root, frames.begin(), frames.end());
        return entry->second = step(caller, {code_.function_named(call.function)});
    }

    PathId step(PathId parent, Place place, bool is_inlined = false) {
        const auto [entry, is_new] = steps_.try_emplace({parent, place}, profile_.paths.size());
        if (is_new) profile_.paths.push_back({parent, place, is_inlined});
        return entry->second;
    }

private:
    using Frames = std::vector<LocationId>::const_iterator;

    bool is_own(LocationId location) const { return is_parscope_[code_.locations[location].binary]; }

    const format::Binary& binary_at(LocationId location) const {
        return code_.binaries[code_.locations[location].binary];
    }
    bool is_python(LocationId location) const { return binary_at(location).kind == schema::CodeKind::python; }

    // A Python stack is whole without libc's frames before its first, and so they would only part equal paths.
    void drop_start(std::vector<LocationId>& frames) const {
        const auto worker = std::find_if(frames.rbegin(), frames.rend(), [&](LocationId frame) {
            return is_python(frame) && begins_worker(name_at(frame), binary_at(frame).path);
        });
        if (worker != frames.rend()) frames.erase(frames.begin(), worker.base() - 1);
        const auto first = std::ranges::find_if(frames, [&](LocationId frame) { return is_python(frame); });
        const auto starts = [&](LocationId frame) {
            return is_from(frame, schema::libc_files) || is_from(frame, std::array{"python"}) ||
                   name_at(frame) == "_start";
        };
        if (first != frames.end() && std::all_of(frames.begin(), first, starts)) frames.erase(frames.begin(), first);
    }

    // What mpi4py does outside MPI is folded into the method that was called, but for the program's own callbacks. It
    // is 0 for any other stack.
    PathId inside_mpi4py(PathId root, const std::vector<LocationId>& frames) {
        const auto calls_method = [&](LocationId caller, LocationId callee) {
            return methods_.contains(caller) && binary_at(callee).path.find(schema::mpi4py_file) != std::string::npos;
        };
        const auto call =
            methods_.empty() ? frames.end() : std::adjacent_find(frames.begin(), frames.end(), calls_method);
        if (call == frames.end()) return 0;
        const format::Site& site = *methods_.at(*call);
        const PathId method = step(extend(root, frames.begin(), call + 1), {code_.function_named(site.method)});
        if (std::any_of(call, frames.end(), [&](LocationId frame) { return is_own(frame); }))
            return is_own(frames.back()) ? step(method, {code_.measuring}) : method;
        return extend(pickles(site) ? step(method, {code_.pickling}) : method,
                      std::find_if(call + 1, frames.end(), [&](LocationId frame) { return is_python(frame); }),
                      frames.end());
    }

    // 0 for a stack that has no frame of a compiler's.
    PathId inside_compiler(PathId root, const std::vector<LocationId>& frames) {
        const auto first = frames.begin() + static_cast<ptrdiff_t>(compiler_.before_compiler(frames));
        return first == frames.end() ? PathId() : step(extend(root, frames.begin(), first), {compiler_.compiling});
    }

    PathId extend(PathId path, Frames first, Frames last) {
        for (; first != last; ++first) {
            if (first + 1 != last && compiler_.is_wrapper(*first, first[1])) continue;
            const std::vector<Place>& places = code_.locations[*first].places;
            for (size_t i = places.size(); !is_own(*first) && i-- > 0;)
                path = step(path, places[i], i + 1 != places.size());
        }
        return path;
    }

    // A team of one thread never waits. Where no region was seen, there may be larger ones.
    static bool has_teams(const Run& run) {
        bool has_regions = false;
        for (const Process& process : run.processes) {
            for (const auto& region : process.metrics<schema::ParallelRegion>()) {
                if (region.threads > 1) return true;
                has_regions = true;
            }
        }
        return !has_regions;
    }

    bool is_from(LocationId location, const auto& files) const {
        const std::string module = code_.module_name(code_.locations[location].binary);
        return std::ranges::any_of(files, [&](std::string_view start) { return module.starts_with(start); });
    }

    const std::string& name_at(LocationId location) const {
        return code_.name_of(code_.locations[location].places.back().function);
    }

    // Where the frames of a runtime that only spins begin, and what stands for them. These runtimes are often stripped.
    // OpenMP's does little else, but for handing out loops and tasks. A BLAS spins in the function that its threads
    // begin with, and by yielding.
    std::pair<Frames, FunctionId> spinning_in(const std::vector<LocationId>& frames) const {
        const auto is_libcs = [&](LocationId frame) { return is_from(frame, schema::libc_files); };
        const auto inner = std::find_if_not(frames.rbegin(), frames.rend(), is_libcs);
        if (inner == frames.rend()) return {};
        if (is_from(*inner, schema::blas_files)) {
            const bool is_first = inner + 1 != frames.rend() && std::all_of(inner + 1, frames.rend(), is_libcs);
            const bool waits =
                name_at(frames.back()).ends_with("sched_yield") || name_at(*inner) == "exec_blas_async_wait";
            if (is_first || waits) return {inner.base() - 1, code_.idle_in_blas};
        }
        if (!has_teams_ || !is_from(*inner, schema::openmp_files) || is_own(frames.back())) return {};
        const auto outer = std::find_if_not(inner, frames.rend(),
                                            [&](LocationId frame) { return is_from(frame, schema::openmp_files); });
        const auto works = [&](LocationId frame) {
            const std::string& name = name_at(frame);
            return name == "GOMP_task" ||
                   std::ranges::any_of(std::array{"_next", "_init", "alloc", "free", "omp_get_", "pthread_create"},
                                       [&](const char* part) { return name.find(part) != std::string::npos; });
        };
        if (std::any_of(frames.rbegin(), outer, works)) return {};
        return {outer.base(), code_.idle_in_openmp};
    }

    PathId find(StackId stack, SiteId site, bool has_all_frames) {
        std::vector<LocationId> found;
        for (; stack != 0; stack = code_.stacks[stack].parent) found.push_back(code_.stacks[stack].location);
        // No probe stands before the system's clock, so a probe that calls it reads it for itself.
        const auto probe = std::ranges::find_if(found, [&](LocationId location) { return is_own(location); });
        if (probe != found.begin() && probe != found.end() && name_at(probe[-1]).ends_with("clock_gettime"))
            found.erase(found.begin(), probe);
        std::reverse(found.begin(), found.end());
        drop_start(found);
        const std::vector<LocationId>& frames = found;
        const PathId root = has_all_frames && !frames.empty() ? 0 : step(0, {code_.cut_stack});
        if (site == 0) {
            if (const PathId path = inside_mpi4py(root, frames)) return path;
            if (const auto [first, idle] = spinning_in(frames); idle != 0)
                return step(extend(root, frames.begin(), first), {idle});
            if (const PathId path = inside_compiler(root, frames)) return path;
            // Further out, a frame of parscope's only stands between a function and its caller, and is left out.
            const PathId path = extend(root, frames.begin(), frames.begin() + cuda_.shown(frames));
            return !frames.empty() && is_own(frames.back()) ? step(path, {code_.measuring}) : path;
        }
        const auto own = std::ranges::find_if(frames, [&](LocationId location) { return is_own(location); });
        const std::vector<LocationId> caller{code_.sites[site].location};
        auto call = std::ranges::find(frames, caller.front());
        // A line of Python may call both itself and MPI.
        for (auto later = call; later < own && is_python(caller.front()); ++later)
            call = *later == caller.front() ? later : call;
        const auto inside = call != frames.end() ? call + 1 : own;
        PathId outside = inside == frames.end() && call == frames.end() && !has_all_frames
                             ? extend(root, caller.begin(), caller.end())
                             : extend(root, frames.begin(), inside);
        if (const std::string& method = code_.sites[site].method; !method.empty())
            outside = step(outside, {code_.function_named(method)});
        // The caller's stubs for calling into libraries are never beneath the call, so this is a callback.
        const auto callback = std::find_if(inside, frames.end(), [&](LocationId location) {
            return location != 0 && code_.locations[location].binary == code_.locations[caller.front()].binary;
        });
        return extend(step(outside, {code_.site_functions[site]}), callback, frames.end());
    }

    const model::Code& code_;
    Profile& profile_;
    CudaFrames cuda_;
    CompilerFrames compiler_{code_};
    bool has_teams_;
    std::vector<bool> is_parscope_;
    std::unordered_map<LocationId, const format::Site*> methods_;  // of mpi4py, by the line that calls one
    std::unordered_map<uint64_t, PathId> known_;
    std::unordered_map<const BlockingCall*, PathId> of_calls_;
    std::map<std::pair<PathId, Place>, PathId> steps_;
};

namespace {

std::vector<Place> find_definitions(const model::Code& code) {
    std::map<std::pair<FunctionId, FileId>, std::pair<size_t, uint32_t>> files;  // places, first line
    for (const model::Location& location : code.locations) {
        for (const Place& place : location.places) {
            if (place.line == 0) continue;
            auto& [count, line] = files.try_emplace({place.function, place.file}, 0, place.line).first->second;
            count++;
            line = std::min(line, place.line);
        }
    }
    std::vector<Place> definitions(code.functions.size());
    std::vector<size_t> counts(code.functions.size());
    for (const auto& [key, seen] : files) {
        if (seen.first <= counts[key.first]) continue;
        counts[key.first] = seen.first;
        definitions[key.first] = {key.first, key.second, seen.second};
    }
    return definitions;
}

// What is left over is carried on, so that the parts of a sample that was shared out add up to one.
void count_samples_in(std::vector<Sample>& samples, int64_t one_sample) {
    int64_t rest = one_sample / 2;
    for (Sample& sample : samples) {
        rest += std::clamp<int64_t>(sample.weight, 0, INT64_MAX - rest);
        sample.count = static_cast<uint32_t>(std::min<int64_t>(rest / one_sample, UINT32_MAX));
        rest %= one_sample;
    }
}

// Of the ranks. With few, each may be unlike all others.
double share_to_keep(const Run& run, WorkLimit work_limit) {
    constexpr double samples_a_second = 1e6;  // of patience; they take a tenth of it
    constexpr double samples_a_block = 100;
    constexpr double min_ranks = 256;
    double samples = 0;
    double ranks = 0;
    for (const Process& process : run.processes) {
        ranks += process.is_rank ? 1 : 0;
        const Range range = process.segment->range;
        for (const auto& [number, thread] : process.threads)
            for (const model::StoredBlock& block : thread.samples)
                if (process.rank && block.range.to >= range.from && block.range.from <= range.to)
                    samples += samples_a_block + static_cast<double>(block.count);
    }
    return samples == 0 ? 1
                        : std::max(work_limit.seconds * samples_a_second / samples, min_ranks / std::max(ranks, 1.0));
}

const model::Thread* sampled_thread(const Process& process, uint32_t number) {
    const auto thread = process.threads.find(number);
    return thread == process.threads.end() || !process.rank ? nullptr : &thread->second;
}

// The time of a series that is in no span, in even pieces between its first call and its last.
void spread_unlogged(const BlockingCall& call, Sample sample, Range life, std::vector<Sample>& samples) {
    constexpr int64_t piece = 1'000'000;
    constexpr int64_t max_pieces = 1000;
    const Range within = Range{call.first.value_or(life.from), call.last.value_or(life.to)}.within(life);
    int64_t left = sample.weight;
    const int64_t pieces = std::clamp<int64_t>(left / piece, 1, max_pieces);
    for (int64_t i = 0; i < pieces && left > 0; i++) {
        sample.time = within.from + within.length() / pieces * i + within.length() / pieces / 2;
        left -= sample.weight = left / (pieces - i);
        samples.push_back(sample);
    }
}

}  // namespace

Profile::Profile(const Run& run)
    : weighs_time(run.job.sample_on.empty()),
      definitions(find_definitions(run.code)),
      run_(run),
      finder_(std::make_unique<PathFinder>(run, *this)) {}

Profile::Profile(const Run& run, WorkLimit work_limit) : Profile(run) {
    const double share = share_to_keep(run, work_limit);
    is_whole = share >= 1;
    for (const Process& process : run.processes) {
        // Steps by the golden ratio fall in with no pattern of the ranks.
        const double place = 0.6180339887498949 * (process.rank.value_or(0) + 7919.0 * process.world.value_or(0));
        if (!process.rank || place - std::floor(place) >= share) continue;
        auto& threads = kept_[&process];
        for (const auto& [number, thread] : process.threads)
            if (!thread.samples.empty()) threads[number] = read(process, thread, {}, damaged_blocks);
    }
    kept_paths = paths.size();
}

Profile::~Profile() = default;

std::vector<Sample> Profile::read(const Process& process, const model::Thread& thread, Range range,
                                  uint64_t& damaged) const {
    const std::vector<format::Sample> stored = model::samples_of(process, thread, damaged, range);
    std::vector<Sample> samples;
    samples.reserve(stored.size());
    for (const format::Sample& sample : stored) {
        const bool reads_time = sample.in_call && run_.code.sites[sample.site].function == "MPI_Wtime";
        const SiteId site = !reads_time ? sample.site : samples.empty() ? SiteId() : samples.back().site;
        samples.push_back({sample.time, sample.weight, finder_->path_of(sample), site, sample.in_call && !reads_time,
                           sample.is_whole});
        samples.back().stack = sample.stack;
    }
    if (run_.coverage.one_sample > 0) count_samples_in(samples, run_.coverage.one_sample);
    return samples;
}

std::span<const Sample> Profile::kept(const Process& process, uint32_t thread) const {
    const auto threads = kept_.find(&process);
    if (threads == kept_.end() || !threads->second.contains(thread)) return {};
    return threads->second.at(thread);
}

std::vector<Sample> Profile::of(const Process& process, uint32_t thread, Range range) const {
    const model::Thread* sampled = sampled_thread(process, thread);
    uint64_t damaged = 0;
    if (!keeps(process) && sampled != nullptr) return read(process, *sampled, range, damaged);
    const std::span<const Sample> all = kept(process, thread);
    std::vector<Sample> samples(all.begin(), all.end());
    std::erase_if(samples, [&](const Sample& sample) { return sample.time < range.from || sample.time >= range.to; });
    return samples;
}

PathId Profile::path_of(const model::Series& blocking_call) const {
    return finder_->path_of(*blocking_call.as<schema::BlockingCall>());
}

std::vector<Sample> Profile::off_cpu(const Process& process, uint32_t thread, Range range) const {
    const model::Thread* sampled = sampled_thread(process, thread);
    if (sampled == nullptr) return {};
    const Range life = process.life();
    std::vector<const BlockingCall*> calls;
    Nanoseconds in_files = 0;
    for (const BlockingCall& call : process.metrics<schema::BlockingCall>()) {
        if (call.thread != thread || is_idle_worker(process, call)) continue;
        calls.push_back(&call);
        if (call.kind == "file") in_files += call.time;
    }
    // The CPU timer's samples hold the time in the kernel already.
    const double file_share = sampled->facts.sampling == schema::Sampling::cpu_timer && in_files > 0
                                  ? std::max(1 - seconds(sampled->facts.system_ns) / seconds(in_files), 0.0)
                                  : 1;
    const auto sample_of = [&](const BlockingCall& call, Nanoseconds end, Nanoseconds length) {
        const int64_t weight =
            call.kind == "file" ? std::llround(file_share * static_cast<double>(length)) : int64_t{length};
        return Sample{.time = end,
                      .weight = weight,
                      .path = path_of(call),
                      .is_whole = call.is_whole,
                      .count = 0,
                      .is_off_cpu = true};
    };
    std::vector<Sample> samples;
    for (const BlockingCall* call : calls) {
        if (call->time > call->logged)
            spread_unlogged(*call, sample_of(*call, 0, call->time - call->logged), life, samples);
        if (call->since && call->is_current)
            samples.push_back(sample_of(*call, life.to - 1, Range{*call->since}.within(life).length()));
    }
    if (std::ranges::any_of(calls, [](const BlockingCall* call) { return call->logged > 0; }))
        model::for_each_span(
            process, *sampled, range.within(life), [&](const model::Series& series, const format::Span& span) {
                const BlockingCall* call = series.as<schema::BlockingCall>();
                // A selection may end during a call that the counters have whole.
                if (call != nullptr && (span.end <= life.to || (process.periods && !call->since)))
                    samples.push_back(sample_of(*call, std::min(span.end, life.to),
                                                process.selected(Range{span.start, span.end}.within(life)).length()));
            });
    std::erase_if(samples, [&](const Sample& sample) {
        return sample.weight <= 0 || sample.time < range.from || sample.time >= range.to;
    });
    std::ranges::stable_sort(samples, {}, &Sample::time);
    return samples;
}

std::vector<Sample> Profile::wall(const Process& process, uint32_t thread, Range range) const {
    if (!weighs_time) return {};
    std::vector<Sample> samples = of(process, thread, range);
    const std::vector<Sample> more = off_cpu(process, thread, range);
    const auto middle = samples.insert(samples.end(), more.begin(), more.end());
    std::ranges::inplace_merge(samples, middle, {}, &Sample::time);
    return samples;
}

std::optional<Sample> Profile::last_of(const Process& process, uint32_t thread) const {
    if (const std::span<const Sample> all = kept(process, thread); !all.empty()) return all.back();
    const model::Thread* sampled = sampled_thread(process, thread);
    if (sampled == nullptr) return std::nullopt;
    for (auto block = sampled->samples.rbegin(); block != sampled->samples.rend(); ++block)
        if (const std::vector<Sample> last = of(process, thread, {block->range.from}); !last.empty())
            return last.back();
    return std::nullopt;
}

// Of those that are not kept, a block at the edge of the range counts whole.
uint64_t Profile::count_of(const Process& process, uint32_t thread) const {
    const model::Thread* sampled = sampled_thread(process, thread);
    if (keeps(process) || sampled == nullptr) return kept(process, thread).size();
    const Range range = process.segment->range;
    uint64_t count = 0;
    for (const model::StoredBlock& block : sampled->samples)
        if (block.range.to >= range.from && block.range.from < range.to) count += block.count;
    return count;
}

PathId Profile::path_to(const PathStep& step) const { return finder_->step(step.parent, step.place, step.is_inlined); }

std::vector<FunctionId> Profile::functions_on(PathId path) const {
    std::vector<FunctionId> functions;
    for (; path != 0; path = paths[path].parent) functions.push_back(paths[path].place.function);
    std::ranges::reverse(functions);
    return functions;
}

std::map<PathId, PathWeight> by_path(const std::vector<Sample>& samples) {
    std::map<PathId, PathWeight> paths;
    for (const Sample& sample : samples) {
        PathWeight& path = paths[sample.path];
        (sample.is_off_cpu ? path.off_cpu : path.weight) += sample.weight;
        path.samples += sample.count;
    }
    return paths;
}

}  // namespace parscope::analysis
