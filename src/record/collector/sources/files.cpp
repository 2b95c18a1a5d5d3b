// What only the kernel knows of a process's files: where it stands in them, and the bytes that its probe has missed.

#include <fmt/core.h>

#include <utility>

#include "record/clock/clock.hpp"
#include "record/collector/kernel_text.hpp"
#include "record/collector/sources/file_survey.hpp"
#include "schema/io.hpp"

namespace parscope::collector {
namespace {

class FilesSource : public Source {
public:
    void on_process_end(const ProcessView& process) override {
        survey_.note(process);
        accounts_.erase(process.facts.pid);
    }

    void take(const Snapshot& snapshot) override {
        constexpr Nanoseconds period = 700 * clock::millisecond;
        if (snapshot.now >= next_ || snapshot.is_last) {
            next_ = snapshot.now + period;
            for (const ProcessView& process : snapshot.processes) {
                survey_.note(process);
                read_positions(process);
                read_unseen(process);
            }
        }
        survey_.go_on(snapshot);
    }

private:
    struct Account {
        int64_t read = 0;
        int64_t written = 0;
    };

    static void read_positions(const ProcessView& process) {
        int left = 16;
        for (const auto& file : process.metrics.all<schema::File>()) {
            if (file->descriptors <= 0 || !schema::follows_descriptor(file->offset) || file.kind != "file" ||
                file.described->program != process.facts.execs + 1 || left-- <= 0)
                continue;
            const std::string folder = fmt::format("/proc/{}/", process.facts.pid);
            std::error_code error;
            const std::string position =
                line_after(text_of(fmt::format("{}fdinfo/{}", folder, file->descriptor), 64), "pos:");
            if (!position.empty() &&
                std::filesystem::read_symlink(fmt::format("{}fd/{}", folder, file->descriptor), error) == file.path)
                process.metrics.series<schema::FilePosition>({std::string(file.path)}).position =
                    static_cast<int64_t>(number_in(position));
        }
    }

    // The kernel counts a call before the probe does. So its account of the last snapshot is held against the probe's
    // metrics of this one. The probe settles the rest when the thread ends.
    void read_unseen(const ProcessView& process) {
        std::map<int64_t, Account> earlier = std::exchange(accounts_[process.facts.pid], {});
        for (const auto& known : process.metrics.all<schema::FileTraffic>()) {
            if (known->tid == 0 || known.described->program != process.facts.execs + 1) continue;
            // The probe's id for the thread may be that of another PID namespace.
            const auto thread = process.threads.find(known.described->thread.value_or(0));
            if (thread == process.threads.end() || thread->second.ended_ns != 0) continue;
            const std::string text =
                text_of(fmt::format("/proc/{}/task/{}/io", process.facts.pid, thread->second.tid), 64);
            accounts_[process.facts.pid][known->tid] = {static_cast<int64_t>(number_in(line_after(text, "rchar:"))),
                                                        static_cast<int64_t>(number_in(line_after(text, "wchar:")))};
            const Account& kernel = earlier[known->tid];
            if (kernel.read <= known->known_read && kernel.written <= known->known_written) continue;
            auto& unseen = process.metrics.series<schema::UnseenTraffic>({}, known.described->thread);
            unseen.unseen_read = std::max(static_cast<int64_t>(unseen.unseen_read), kernel.read - known->known_read);
            unseen.unseen_written =
                std::max(static_cast<int64_t>(unseen.unseen_written), kernel.written - known->known_written);
        }
    }

    FileSurvey survey_;
    std::map<int, std::map<int64_t, Account>> accounts_;  // by process and thread
    Nanoseconds next_ = 0;
};

}  // namespace

std::unique_ptr<Source> files_source(const format::Job& /*job*/) { return std::make_unique<FilesSource>(); }

}  // namespace parscope::collector
