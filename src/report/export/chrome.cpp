// The Trace Event Format, which is JSON. Its times are microseconds.
#include <fmt/format.h>

#include <charconv>

#include "analysis/table/json.hpp"
#include "report/export/viewer.hpp"

namespace parscope::exporting {
namespace {

class ChromeWriter : public ViewerWriter {
public:
    explicit ChromeWriter(const std::filesystem::path& path) : ViewerWriter(path) {
        unwritten_ = R"({"displayTimeUnit":"ns","traceEvents":[)";
    }

    void add_process(uint32_t process, const std::string& name) override {
        unwritten_ += fmt::format(R"({0}{{"ph":"M","pid":{1},"name":"process_name","args":{{"name":{2}}}}},)"
                                  "\n"
                                  R"({{"ph":"M","pid":{1},"name":"process_sort_index","args":{{"sort_index":{1}}}}})",
                                  process == 1 ? "\n" : ",\n", process, table::json(name).text);
    }

    void add_thread(ViewerTrack track, const std::string& name) override {
        unwritten_ += fmt::format(
            ",\n"
            R"({{"ph":"M","pid":{},"tid":{},"name":"thread_name","args":{{"name":{}}}}})",
            track.process, track.thread, table::json(name).text);
    }

    void begin(ViewerTrack track, Nanoseconds time, const SliceStyle& style, std::span<const uint64_t> sent) override {
        set_place(track, time);
        add_event("\"B\"", text_of(style));
        for (const uint64_t flow : sent) add_flow("\"s\"", flow);
    }

    // A flow binds to the slice that is open.
    void end(ViewerTrack track, Nanoseconds time, std::span<const SliceArgument> arguments,
             std::span<const uint64_t> received) override {
        set_place(track, time);
        for (const uint64_t flow : received) add_flow(R"("f","bp":"e")", flow);
        add_event("\"E\"", arguments.empty() ? "}" : R"(,"args":{)");
        for (const SliceArgument& argument : arguments) {
            ((unwritten_ += '"') += argument_names.at(argument.name)) += "\":";
            add_number(unwritten_, argument.number);
            unwritten_ += &argument == &arguments.back() ? std::string_view("}}") : ",";
        }
    }

    void mark(ViewerTrack track, Nanoseconds time, const SliceStyle& style) override {
        set_place(track, time);
        add_event(R"("i","s":"t")", text_of(style));
    }

private:
    static void add_number(std::string& text, uint64_t number, int base = 10) {
        std::array<char, 20> digits{};
        text.append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number, base).ptr);
    }

    void set_place(ViewerTrack track, Nanoseconds time) {
        if (track.thread != thread_) {
            thread_ = track.thread;
            place_ = fmt::format(
                ",\n"
                R"({{"pid":{},"tid":{},"ts":)",
                track.process, track.thread);
            before_time_ = place_.size();
        }
        place_.resize(before_time_);
        add_number(place_, time / 1000);
        const auto digit = [&](int unit) { return static_cast<char>('0' + time / unit % 10); };
        place_ += {'.', digit(100), digit(10), digit(1), ',', '"', 'p', 'h', '"', ':'};
    }

    void add_event(std::string_view phase, std::string_view rest) { ((unwritten_ += place_) += phase) += rest; }

    void add_flow(std::string_view phase, uint64_t flow) {
        add_event(phase, R"(,"name":"message","cat":"mpi","id":"0x)");
        add_number(unwritten_, flow, 16);
        unwritten_ += "\"}";
    }

    const std::string& text_of(const SliceStyle& style) {
        if (style.number < styles_.size()) return styles_[style.number];
        std::string text =
            fmt::format(R"(,"name":{},"cat":{})", table::json(style.name).text, table::json(style.category).text);
        for (size_t i = 0; i < style.texts.size(); i++)
            text += fmt::format("{}\"{}\":{}", i == 0 ? R"(,"args":{)" : ",", style.texts[i].first,
                                table::json(style.texts[i].second).text);
        return styles_.emplace_back(text + (style.texts.empty() ? "}" : "}}"));
    }

    std::vector<std::string> styles_;
    uint32_t thread_ = 0;
    std::string place_;  // how each event at this time on this track begins
    size_t before_time_ = 0;
};

}  // namespace

std::vector<std::string> write_chrome(const analysis::Query& query, const std::filesystem::path& path) {
    return ChromeWriter(path).write(query, "\n]}\n");
}

}  // namespace parscope::exporting
