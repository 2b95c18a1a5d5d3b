#include "report/export/viewer.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include "analysis/table/format.hpp"
#include "error/error.hpp"
#include "report/export/partners.hpp"

namespace parscope::exporting {

using schema::PartKind;

class SliceStyles {
public:
    explicit SliceStyles(const TraceScope& scope) : scope_(scope), of_sites_(scope.run.code.sites.size()) {}

    const SliceStyle& of(const Slice& slice) {
        const SliceStyle*& known = slice.kind == Slice::span      ? of_spans_[{slice.series, slice.span_kind}]
                                   : slice.kind == Slice::skipped ? of_skipped_
                                                                  : of_sites_[slice.site];
        if (known != nullptr) return *known;
        SliceStyle style = describe(slice);
        std::string key = style.name + '\0' + style.category;
        for (const auto& [name, text] : style.texts) (key += '\0') += text;
        style.number = all_.size();
        return *(known = &all_.try_emplace(key, std::move(style)).first->second);
    }

    void forget_process() { of_spans_.clear(); }

private:
    SliceStyle describe(const Slice& slice) const {
        SliceStyle style{.name = importing::unlogged_calls, .category = "mpi"};
        const auto add = [&](const char* name, const std::string& text) {
            if (!text.empty()) style.texts.emplace_back(name, table::as_utf8(text));
        };
        const auto add_line = [&](const std::string& file, uint32_t line) {
            if (line != 0) add("source", fmt::format("{}:{}", file, line));
        };
        const model::Code& code = scope_.run.code;
        if (slice.kind == Slice::span) {
            const analysis::SpanName named = scope_.name_of(*slice.series, slice.span_kind);
            style = {.name = table::as_utf8(named.name),
                     .category = table::as_utf8(slice.series->stored_type->subject)};
            add("path", named.path);
            add_line(named.place.file, named.place.line);
        } else if (slice.kind != Slice::skipped) {
            const model::Place& caller = code.caller_of(slice.site);
            style.name = table::as_utf8(code.sites[slice.site].function);
            if (caller.function != 0) add("caller", code.name_of(caller.function));
            add_line(code.files[caller.file], caller.line);
        }
        return style;
    }

    const TraceScope& scope_;
    std::map<std::string, SliceStyle> all_;
    std::vector<const SliceStyle*> of_sites_;
    std::map<std::pair<const model::Series*, uint32_t>, const SliceStyle*> of_spans_;
    const SliceStyle* of_skipped_ = nullptr;
};

struct ViewerRun {
    TraceScope scope;
    Partners partners{scope};
    SliceStyles styles{scope};
    uint32_t numbers = 0;  // of processes and threads
};

class ViewerWriter::Thread : public SliceVisitor {
public:
    Thread(ViewerWriter& writer, ViewerRun& run, const Strand& strand, uint32_t number)
        : writer_(writer), run_(run), strand_(strand), process_(strand.process), number_(number) {
        track_of(0);
    }

    void begin(size_t lane, const Slice& slice) override {
        if (is_mark(slice)) return writer_.mark(track_of(lane), slice.start, run_.styles.of(slice));
        find_flows(slice, true);
        writer_.begin(track_of(lane), slice.start, run_.styles.of(slice), flows_);
    }

    void end(size_t lane, const Slice& slice) override {
        constexpr size_t max_unwritten = 1U << 18;
        if (writer_.unwritten_.size() > max_unwritten) writer_.write_out();
        if (is_mark(slice)) return;
        find_arguments(slice);
        find_flows(slice, false);
        writer_.end(track_of(lane), slice.end, arguments_, flows_);
    }

private:
    static bool is_mark(const Slice& slice) {
        return slice.kind == Slice::span && slice.start == slice.end && slice.series->is<schema::Mark>();
    }

    ViewerTrack track_of(size_t lane) {
        while (tracks_.size() <= lane) {
            tracks_.push_back({number_, ++run_.numbers});
            writer_.add_thread(tracks_.back(), strand_.name(tracks_.size() - 1));
        }
        return tracks_[lane];
    }

    void find_flows(const Slice& slice, bool of_sends) {
        flows_.clear();
        for (const format::Part& part : slice.parts) {
            const bool is_send = part.kind == PartKind::send || part.kind == PartKind::send_posted;
            if ((of_sends ? is_send : part.kind == PartKind::receive) && run_.partners.is_whole(process_, part))
                flows_.push_back(Partners::identity(process_, part));
        }
    }

    void find_arguments(const Slice& slice) {
        arguments_.clear();
        if (slice.is_summed()) {
            arguments_.push_back({SliceArgument::calls, slice.value});
            arguments_.push_back({SliceArgument::ns_in_mpi, static_cast<uint64_t>(slice.busy)});
        } else if (slice.kind == Slice::span) {
            if (slice.value != 0)
                arguments_.push_back({slice.series->is<schema::File>() || slice.is_on_gpu() ? SliceArgument::bytes
                                                                                            : SliceArgument::value,
                                      slice.value});
        } else {
            uint64_t bytes = 0;
            for (const format::Part& part : slice.parts) bytes += part.bytes;
            if (bytes != 0) arguments_.push_back({SliceArgument::bytes, bytes});
            if (slice.parts.size() != 1 || is_collective(slice.parts[0].kind)) return;
            const format::Part& only = slice.parts[0];
            if (only.peer >= 0) arguments_.push_back({SliceArgument::peer, static_cast<uint64_t>(only.peer)});
            if (only.tag >= 0) arguments_.push_back({SliceArgument::tag, static_cast<uint64_t>(only.tag)});
        }
    }

    ViewerWriter& writer_;
    ViewerRun& run_;
    const Strand& strand_;
    const model::Process& process_;
    uint32_t number_;
    std::vector<ViewerTrack> tracks_;
    std::vector<uint64_t> flows_;
    std::vector<SliceArgument> arguments_;
};

ViewerWriter::ViewerWriter(std::filesystem::path path)
    : path_(std::move(path)), file_(open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666)) {
    if (!file_) throw system_error("cannot write " + path_.filename().string());
}

std::vector<std::string> ViewerWriter::write(const analysis::Query& query, std::string_view ending) {
    ViewerRun run{TraceScope(query)};
    for (const model::Process* process : run.scope.processes) {
        const uint32_t number = ++run.numbers;
        add_process(number, run.scope.name_of(*process));
        for (const Strand& strand : strands_of(*process)) {
            Thread visitor(*this, run, strand, number);
            run.scope.visit(strand, visitor);
        }
        run.styles.forget_process();
    }
    unwritten_ += ending;
    write_out();
    // NFS tells of a full disk only when a descriptor is closed.
    if (close(dup(*file_)) != 0) throw system_error("cannot write " + path_.filename().string());
    return run.scope.notes();
}

// It may be a pipe.
void ViewerWriter::write_out() {
    if (!write_all(*file_, unwritten_)) throw system_error("cannot write " + path_.filename().string());
    unwritten_.clear();
}

}  // namespace parscope::exporting
