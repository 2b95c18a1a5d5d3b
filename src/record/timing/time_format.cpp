#include "record/timing/time_format.hpp"

#include <fmt/format.h>
#include <unistd.h>

namespace parscope::timing {
namespace {

using clock::microsecond;
using clock::millisecond;
using clock::second;

std::string in_units(Account::Count count, int64_t unit = 1) { return count ? std::to_string(*count / unit) : "?"; }

// Like all here, it rounds down.
int64_t hundredths_of(Nanoseconds time) { return time % second / (10 * millisecond); }

std::string in_seconds(std::optional<Nanoseconds> time) {
    return time ? fmt::format("{}.{:02}", *time / second, hundredths_of(*time)) : "?";
}

std::string on_a_stopwatch(Nanoseconds time) {
    const int64_t seconds = time / second;
    return seconds >= 3600 ? fmt::format("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
                           : fmt::format("{}:{:02}.{:02}", seconds / 60, seconds % 60, hundredths_of(time));
}

// GNU time divides whole milliseconds, where there are any.
std::string cpu_percent(const Account& account) {
    if (!account.user_ns || !account.system_ns || account.wall < microsecond) return "?%";
    const int64_t unit = account.wall >= millisecond ? millisecond : microsecond;
    return fmt::format("{}%", (*account.user_ns / unit + *account.system_ns / unit) * 100 / (account.wall / unit));
}

std::string metric_for(char letter, const TimeOptions& options, const Account& account) {
    switch (letter) {
        case '%': return "%";
        case 'C': return fmt::format("{}", fmt::join(options.command, " "));
        case 'x': return std::to_string(account.exit_code);
        case 'e': return in_seconds(account.wall);
        case 'E': return on_a_stopwatch(account.wall);
        case 'U': return in_seconds(account.user_ns);
        case 'S': return in_seconds(account.system_ns);
        case 'P': return cpu_percent(account);
        case 'M': return in_units(account.peak_rss_bytes, 1024);
        case 'F': return in_units(account.major_faults);
        case 'R': return in_units(account.minor_faults);
        case 'w': return in_units(account.voluntary_switches);
        case 'c': return in_units(account.forced_switches);
        case 'I': return in_units(account.disk_read_bytes, block_bytes);
        case 'O': return in_units(account.disk_written_bytes, block_bytes);
        case 'Z': return std::to_string(getpagesize());
        default: break;
    }
    const bool is_not_kept = std::string_view("DKXptWkrs").find(letter) != std::string_view::npos;
    return is_not_kept ? in_units(account.not_kept) : std::string{'?', letter};
}

std::string escaped(char letter) {
    return letter == 'n' ? "\n" : letter == 't' ? "\t" : letter == '\\' ? "\\" : std::string{'?', '\\', letter};
}

}  // namespace

std::string time_report(const TimeOptions& options, const Account& account) {
    std::string report;
    if (options.tells_of_failure && account.status() != 0)
        report = account.signal != 0 ? fmt::format("Command terminated by signal {}\n", account.signal)
                                     : fmt::format("Command exited with non-zero status {}\n", account.exit_code);
    const std::string& format = options.format;
    for (size_t i = 0; i < format.size(); i++) {
        const char letter = format[i];
        if (letter != '%' && letter != '\\') {
            report += letter;
        } else if (++i == format.size()) {
            return report + (letter == '%' ? "?" : "?\\\n");
        } else {
            report += letter == '%' ? metric_for(format[i], options, account) : escaped(format[i]);
        }
    }
    return report + '\n';
}

}  // namespace parscope::timing
