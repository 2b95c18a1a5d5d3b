#include "cli/terminal.hpp"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>

#include <array>
#include <sstream>

#include "analysis/table/format.hpp"
#include "cli/commands.hpp"

namespace parscope::cli {
namespace {

winsize window_size() {
    winsize size{};
    return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row != 0 && size.ws_col != 0 ? size
                                                                                                : winsize{24, 100};
}

}  // namespace

Terminal::Terminal() {
    sigset_t signals;
    sigemptyset(&signals);
    for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGWINCH, SIGTSTP}) sigaddset(&signals, number);
    sigprocmask(SIG_BLOCK, &signals, &earlier_signals_);
    signals_ = Descriptor(signalfd(-1, &signals, SFD_CLOEXEC));
    enter();
}

Terminal::~Terminal() {
    leave();
    sigprocmask(SIG_SETMASK, &earlier_signals_, nullptr);
}

// The second screen, no cursor, no wrapping of lines, and keys one by one.
void Terminal::enter() {
    if (termios keys{}; tcgetattr(STDIN_FILENO, &keys) == 0) {
        earlier_ = keys;
        keys.c_lflag &= ~static_cast<tcflag_t>(ICANON | ECHO);
        tcsetattr(STDIN_FILENO, TCSANOW, &keys);
    }
    fputs("\033[?1049h\033[?25l\033[?7l", stdout);
}

void Terminal::leave() {
    fputs("\033[?7h\033[?25h\033[?1049l", stdout);
    fflush(stdout);
    if (earlier_) tcsetattr(STDIN_FILENO, TCSANOW, &*earlier_);
}

size_t Terminal::height() { return window_size().ws_row; }

void Terminal::show(const std::string& screen) {
    std::istringstream lines(screen);
    std::string text = "\033[H";
    std::string line;
    for (size_t row = 0, rows = height(); row < rows && std::getline(lines, line); row++)
        text += (row == 0 ? "\033[K" : "\n\033[K") + table::cut_off(line, window_size().ws_col);
    print(text + "\033[J");
}

bool Terminal::wait(std::chrono::milliseconds time) {
    std::array<pollfd, 2> polled = {{{*signals_, POLLIN, 0}, {earlier_ ? STDIN_FILENO : -1, POLLIN, 0}}};
    poll(polled.data(), polled.size(), static_cast<int>(time.count()));
    if (signalfd_siginfo signal{}; polled[0].revents != 0 && read(*signals_, &signal, sizeof signal) > 0) {
        if (signal.ssi_signo != SIGTSTP) return signal.ssi_signo == SIGWINCH;
        leave();
        raise(SIGSTOP);
        enter();
    }
    char key = 0;
    return polled[1].revents == 0 || (read(STDIN_FILENO, &key, 1) == 1 && key != 'q' && key != 'Q');
}

}  // namespace parscope::cli
