// The fields' numbers are those of pprof's profile.proto.
#include <fmt/core.h>

#include <array>
#include <protozero/pbf_writer.hpp>
#include <utility>

#include "analysis/table/format.hpp"
#include "error/error.hpp"
#include "report/export/profiles.hpp"

#ifdef PARSCOPE_HAS_ZLIB
#include <zlib.h>
#endif

namespace parscope::exporting {
namespace {

using protozero::pbf_writer;

namespace pprof {
enum Profile { sample_type = 1, sample, mapping, location, function, string_table, time = 9, duration, comment = 13 };
enum ValueType { type = 1, unit };
enum Sample { location_ids = 1, values, label };
enum Label { key = 1, text, number, number_unit };
enum Mapping { mapping_id = 1, binary = 5, build_id, has_functions, has_files, has_lines, has_inlined };
enum Location { location_id = 1, in_mapping, line = 4 };
enum Line { in_function = 1, line_number };
enum Function { function_id = 1, name, file = 4, start_line };
}  // namespace pprof

// Gives each thing the next number, from `first`.
template <class Thing>
struct PprofNumbers {
    uint64_t first = 1;
    std::map<Thing, uint64_t> known;
    std::vector<const Thing*> in_order;

    uint64_t operator()(const Thing& thing) {
        const auto [entry, is_new] = known.try_emplace(thing, first + known.size());
        if (is_new) in_order.push_back(&entry->first);
        return entry->second;
    }
};

class PprofWriter {
public:
    explicit PprofWriter(const ProfileSource& source) : source_(source), code_(source.run.code) { strings_(""); }

    std::string write() {
        add_sample_type("samples", "count");
        add_sample_type(source_.event().empty() ? "cpu" : source_.event(),
                        source_.event().empty() ? "nanoseconds" : "count");
        for (const SampledThread& thread : source_.threads)
            for (const auto& [last_step, path] : thread.paths) add_sample(thread.where, last_step, path);
        number_program_first();
        for (const std::vector<model::Place>* places : locations_.in_order) add_location(*places);
        for (const auto* function : functions_.in_order) add_function(*function);
        for (const uint32_t* binary : mappings_.in_order) add_mapping(*binary);
        if (source_.run.coverage.has_date)
            profile_.add_int64(pprof::time, source_.run.job.started_ns + source_.range.from);
        profile_.add_int64(pprof::duration, source_.range.length());
        profile_.add_uint64(pprof::comment, text(source_.command));
        for (const std::string* string : strings_.in_order) profile_.add_string(pprof::string_table, *string);
        return std::move(bytes_);
    }

private:
    // A line has no file of its own, so a function with lines in several files is several.
    using FunctionInFile = std::pair<FunctionId, FileId>;

    uint64_t text(const std::string& string) { return strings_(table::printable(string)); }

    void add_sample_type(const std::string& type, const char* unit) {
        pbf_writer message(profile_, pprof::sample_type);
        message.add_uint64(pprof::type, text(type));
        message.add_uint64(pprof::unit, text(unit));
    }

    // A location is a function's line, after those of what is inlined there.
    std::vector<uint64_t> locations_on(uint32_t step) {
        std::vector<uint64_t> ids;
        std::vector<model::Place> places;
        do {
            const analysis::PathStep& own = source_.steps[step];
            places.push_back(own.place);
            if (!own.is_inlined || own.parent == 0) ids.push_back(locations_(std::exchange(places, {})));
            step = own.parent;
        } while (step != 0);
        return ids;
    }

    void add_sample(const table::Where& where, analysis::PathId last_step, const analysis::PathWeight& path) {
        const auto [known, is_new] = stacks_.try_emplace(last_step);
        if (is_new) known->second = locations_on(last_step);
        pbf_writer message(profile_, pprof::sample);
        message.add_packed_uint64(pprof::location_ids, known->second.begin(), known->second.end());
        const std::array values{path.samples, path.weight};
        message.add_packed_int64(pprof::values, values.begin(), values.end());
        // pprof drops a number that is 0 and has no unit.
        const auto add_number = [&](const char* key, int64_t number) {
            pbf_writer label(message, pprof::label);
            label.add_uint64(pprof::key, text(key));
            label.add_int64(pprof::number, number);
            label.add_uint64(pprof::number_unit, text("count"));
        };
        if (source_.run.worlds.size() > 1) add_number("world", where.world.value_or(0));
        add_number("rank", where.rank.value_or(0));
        add_number("thread", where.thread.value_or(0));
        if (where.node.empty()) return;
        pbf_writer label(message, pprof::label);
        label.add_uint64(pprof::key, text("node"));
        label.add_uint64(pprof::text, text(where.node));
    }

    // pprof takes the first mapping for the program's. That is no library, and a launcher has few samples.
    void number_program_first() {
        std::map<uint32_t, int64_t> samples;
        for (const SampledThread& thread : source_.threads)
            for (const auto& [last_step, path] : thread.paths)
                for (uint32_t step = last_step; step != 0; step = source_.steps[step].parent)
                    samples[code_.functions[source_.steps[step].place.function].binary] += path.samples;
        std::erase_if(samples, [&](const auto& entry) {
            const std::string name = code_.module_name(entry.first);
            return entry.first == 0 || name.find(".so") != std::string::npos || name.starts_with('[');
        });
        const auto busiest = std::ranges::max_element(samples, {}, [](const auto& entry) { return entry.second; });
        if (busiest != samples.end()) mappings_(busiest->first);
    }

    void add_location(const std::vector<model::Place>& places) {
        pbf_writer message(profile_, pprof::location);
        message.add_uint64(pprof::location_id, locations_(places));
        if (const uint32_t binary = code_.functions[places.back().function].binary; binary != 0)
            message.add_uint64(pprof::in_mapping, mappings_(binary));
        for (const model::Place& place : places) {
            const FileId file = place.line != 0 ? place.file : source_.definitions[place.function].file;
            pbf_writer line(message, pprof::line);
            line.add_uint64(pprof::in_function, functions_({place.function, file}));
            line.add_int64(pprof::line_number, place.line);
        }
    }

    // With the same name as its system's name, pprof would shorten it.
    void add_function(const FunctionInFile& function) {
        const model::Place& definition = source_.definitions[function.first];
        pbf_writer message(profile_, pprof::function);
        message.add_uint64(pprof::function_id, functions_(function));
        message.add_uint64(pprof::name, text(code_.name_of(function.first)));
        message.add_uint64(pprof::file, text(code_.files[function.second]));
        if (definition.file == function.second) message.add_int64(pprof::start_line, definition.line);
    }

    // The flags keep pprof from looking for names in the binary.
    void add_mapping(uint32_t binary) {
        std::string build_id;
        for (const unsigned char byte : code_.binaries[binary].build_id) build_id += fmt::format("{:02x}", byte);
        pbf_writer message(profile_, pprof::mapping);
        message.add_uint64(pprof::mapping_id, mappings_(binary));
        message.add_uint64(pprof::binary, text(code_.binaries[binary].path));
        message.add_uint64(pprof::build_id, text(build_id));
        for (const auto flag : {pprof::has_functions, pprof::has_files, pprof::has_lines, pprof::has_inlined})
            message.add_bool(flag, true);
    }

    const ProfileSource& source_;
    const model::Code& code_;
    std::string bytes_;
    pbf_writer profile_{bytes_};
    PprofNumbers<std::string> strings_{0};
    PprofNumbers<std::vector<model::Place>> locations_;
    PprofNumbers<FunctionInFile> functions_;
    PprofNumbers<uint32_t> mappings_;
    std::unordered_map<uint32_t, std::vector<uint64_t>> stacks_;
};

#ifdef PARSCOPE_HAS_ZLIB
std::string gzipped(const std::string& bytes) {
    constexpr int window_with_gzip_header = MAX_WBITS + 16;
    constexpr int usual_memory = 8;
    if (bytes.size() > INT32_MAX)
        throw Error("the profile is over the 2 GB that pprof's format can hold", "Choose fewer ranks with --ranks.");
    z_stream stream{.next_in = reinterpret_cast<const Bytef*>(bytes.data()),
                    .avail_in = static_cast<uInt>(bytes.size())};
    if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, window_with_gzip_header, usual_memory,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        throw Error("there is no memory to compress the profile");
    std::string packed(deflateBound(&stream, bytes.size()), '\0');
    stream.next_out = reinterpret_cast<Bytef*>(packed.data());
    stream.avail_out = packed.size();
    const int result = deflate(&stream, Z_FINISH);
    packed.resize(stream.total_out);
    deflateEnd(&stream);
    if (result != Z_STREAM_END) throw Error(fmt::format("cannot compress the profile: {}", zError(result)));
    return packed;
}
#else
// pprof also reads a profile that is not compressed.
std::string gzipped(const std::string& bytes) { return bytes; }
#endif

}  // namespace

std::string as_pprof(const ProfileSource& source) { return gzipped(PprofWriter(source).write()); }

}  // namespace parscope::exporting
