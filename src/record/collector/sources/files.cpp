// What only the kernel knows of a process's files: where it stands in them, and the bytes that its probe has missed.
#include "record/channel/files.hpp"

#include <fmt/core.h>

#include <utility>

#include "record/clock/clock.hpp"
#include "record/collector/kernel_text.hpp"
#include "record/collector/sources/file_survey.hpp"

namespace parscope::collector {
namespace {

#define PARSCOPE_POSITION_FIGURES(X) X(level, position)
PARSCOPE_FORM(PositionFigures, "file-position", "path", "", totals, PARSCOPE_POSITION_FIGURES);

#define PARSCOPE_UNSEEN_FIGURES(X) X(count, unseen_read) X(count, unseen_written)
PARSCOPE_FORM(UnseenFigures, "file-unseen", "", "", totals, PARSCOPE_UNSEEN_FIGURES);

class FilesReading : public Reading {
public:
    void see_off(const Followed& process) override {
        survey_.note(process);
        accounts_.erase(process.facts.pid);
    }

    void take(const Scene& scene) override {
        constexpr Nanoseconds period = 700 * clock::millisecond;
        if (scene.now >= next_ || scene.is_last) {
            next_ = scene.now + period;
            for (const Followed& process : scene.processes) {
                survey_.note(process);
                read_positions(process);
                read_unseen(process);
            }
        }
        survey_.go_on(scene);
    }

private:
    struct Account {
        int64_t read = 0;
        int64_t written = 0;
    };

    static void read_positions(const Followed& process) {
        int left = 16;
        process.ledger.for_each<channel::FileFigures>([&](const format::Entry& entry,
                                                          const channel::FileFigures& file) {
            if (file.descriptors <= 0 || file.offset != 1 || entry.texts.size() < 2 || entry.texts[1] != "file" ||
                entry.program != process.facts.execs + 1 || left-- <= 0)
                return;
            const std::string folder = fmt::format("/proc/{}/", process.facts.pid);
            std::error_code error;
            const std::string position =
                line_after(text_of(fmt::format("{}fdinfo/{}", folder, file.descriptor), 64), "pos:");
            if (!position.empty() &&
                std::filesystem::read_symlink(fmt::format("{}fd/{}", folder, file.descriptor), error) == entry.texts[0])
                process.ledger.figures<PositionFigures>({entry.texts[0]}).position =
                    static_cast<int64_t>(number_in(position));
        });
    }

    // The kernel counts a call before the probe does. So its account of the last reading is held against the probe's
    // figures of this one. The probe settles the rest when the thread ends.
    void read_unseen(const Followed& process) {
        std::map<int64_t, Account> earlier = std::exchange(accounts_[process.facts.pid], {});
        process.ledger.for_each<channel::TrafficFigures>(
            [&](const format::Entry& entry, const channel::TrafficFigures& known) {
                if (known.tid == 0 || entry.program != process.facts.execs + 1) return;
                // The probe's id for the thread may be that of another PID namespace.
                const auto thread = process.threads.find(entry.thread.value_or(0));
                if (thread == process.threads.end() || thread->second.ended_ns != 0) return;
                const std::string text =
                    text_of(fmt::format("/proc/{}/task/{}/io", process.facts.pid, thread->second.tid), 64);
                accounts_[process.facts.pid][known.tid] = {static_cast<int64_t>(number_in(line_after(text, "rchar:"))),
                                                           static_cast<int64_t>(number_in(line_after(text, "wchar:")))};
                const Account& kernel = earlier[known.tid];
                if (kernel.read <= known.known_read && kernel.written <= known.known_written) return;
                auto& unseen = process.ledger.figures<UnseenFigures>({}, entry.thread);
                unseen.unseen_read = std::max(static_cast<int64_t>(unseen.unseen_read), kernel.read - known.known_read);
                unseen.unseen_written =
                    std::max(static_cast<int64_t>(unseen.unseen_written), kernel.written - known.known_written);
            });
    }

    FileSurvey survey_;
    std::map<int, std::map<int64_t, Account>> accounts_;  // by process and thread
    Nanoseconds next_ = 0;
};

}  // namespace

std::unique_ptr<Reading> files_reading(const format::Job& /*job*/) { return std::make_unique<FilesReading>(); }

}  // namespace parscope::collector
