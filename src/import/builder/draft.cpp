#include "import/builder/draft.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>

#include <array>
#include <csignal>
#include <mutex>
#include <thread>

#include "error/descriptor.hpp"
#include "error/error.hpp"

namespace parscope::importing {
namespace {

using Path = std::filesystem::path;

Error already_exists(const Path& target) {
    return Error(fmt::format("{} already exists, and parscope never overwrites", target.string()),
                 "Name another with -o, or remove this one.");
}

bool is_taken(const Path& path) {
    std::error_code error;
    return exists(symlink_status(path, error));
}

}  // namespace

// Owns the hidden folder. A handler could not remove it safely, so a thread waits for the signals.
class Draft::Guard {
public:
    explicit Guard(const Path& target) {
        sigset_t watched;
        sigemptyset(&watched);
        pthread_sigmask(SIG_BLOCK, nullptr, &users_mask_);
        for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
            struct sigaction action {};
            sigaction(number, nullptr, &action);
            if (action.sa_handler == SIG_DFL && sigismember(&users_mask_, number) == 0) sigaddset(&watched, number);
        }
        signals_ = Descriptor(signalfd(-1, &watched, SFD_CLOEXEC));
        stop_ = Descriptor(eventfd(0, EFD_CLOEXEC));
        if (!signals_ || !stop_) throw system_error("cannot create " + target.string());
        pthread_sigmask(SIG_BLOCK, &watched, nullptr);
        users_size_action_ = signal(SIGXFSZ, SIG_IGN);
        std::string name = target.parent_path() / ".parscope-XXXXXX";
        if (mkdtemp(name.data()) == nullptr) {
            const int cause = errno;
            restore_signals();
            errno = cause;
            throw system_error("cannot create " + target.string(), "Name another with -o.");
        }
        folder = name;
        watcher_ = std::thread([this] { watch(); });
    }

    Guard(const Guard&) = delete;
    Guard& operator=(const Guard&) = delete;

    ~Guard() {
        eventfd_write(*stop_, 1);
        watcher_.join();
        remove_folder();
        restore_signals();
    }

    Path folder;
    std::mutex moving;  // held while the draft is moved, and for good once a signal has come

private:
    void watch() {
        std::array<pollfd, 2> events{{{*signals_, POLLIN}, {*stop_, POLLIN}}};
        while (poll(events.data(), events.size(), -1) < 0 && errno == EINTR) continue;
        signalfd_siginfo received{};
        if (events[0].revents == 0 || read(*signals_, &received, sizeof received) <= 0) return;
        moving.lock();
        remove_folder();
        restore_signals();
        raise(static_cast<int>(received.ssi_signo));
    }

    // The writer may still be adding files.
    void remove_folder() const {
        constexpr int max_tries = 100;
        std::error_code error;
        for (int tries = 0; tries < max_tries && is_taken(folder); tries++) remove_all(folder, error);
    }

    void restore_signals() const {
        signal(SIGXFSZ, users_size_action_);
        pthread_sigmask(SIG_SETMASK, &users_mask_, nullptr);
    }

    sigset_t users_mask_{};
    sighandler_t users_size_action_ = SIG_DFL;
    Descriptor signals_;
    Descriptor stop_;
    std::thread watcher_;
};

Draft::Draft(const Path& target) : target_(target.has_filename() ? target : target.parent_path()) {
    if (target_.empty()) throw Error("the output's name is empty");
    if (is_taken(target_)) throw already_exists(target_);
    guard_ = std::make_unique<Guard>(target_);
    path_ = guard_->folder / target_.filename();
}

Draft::~Draft() = default;

void Draft::publish() {
    const std::lock_guard lock(guard_->moving);
    if (renameat2(AT_FDCWD, path_.c_str(), AT_FDCWD, target_.c_str(), RENAME_NOREPLACE) == 0) return;
    // NFS and Lustre may not know that flag.
    const bool is_unsupported = errno == EINVAL || errno == ENOSYS;
    if (errno == EEXIST || (is_unsupported && is_taken(target_))) throw already_exists(target_);
    if (!is_unsupported || rename(path_.c_str(), target_.c_str()) != 0)
        throw system_error("cannot create " + target_.string());
}

}  // namespace parscope::importing
