// `parscope view`, and the process that keeps the pages of `parscope run --pages`.
#include "cli/view.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <pwd.h>

#include <cmath>
#include <csignal>
#include <sstream>

#include "analysis/table/format.hpp"
#include "cli/report.hpp"
#include "error/error.hpp"
#include "record/channel/launcher.hpp"
#include "record/channel/socket_address.hpp"
#include "record/collector/isolation.hpp"
#include "record/launch/environment.hpp"
#include "record/launch/sidecar.hpp"
#include "report/web/files.hpp"
#include "report/web/links.hpp"
#include "report/web/serving.hpp"
#include "store/format/secrets.hpp"

namespace parscope::cli {
namespace {

constexpr const char* pages_variable = "PARSCOPE_PAGES";

channel::SocketAddress publishers_address(const format::Path& run) {
    return channel::address_named(("pages of " + absolute(run).string()).c_str());
}

// Whoever connects to `listener` asks for an update, and learns that it is written when the connection closes.
Descriptor wait_for_turn(web::Website& site, web::Folder& folder, int listener) {
    const auto pause_ms = static_cast<int>(std::min(site.pace().interval(), 1.0) * 250);
    for (int round = 1; !site.is_due(); round++) {
        pollfd asked{listener, POLLIN, 0};
        if (poll(&asked, 1, pause_ms) == 1) {
            Descriptor caller(accept4(listener, nullptr, nullptr, SOCK_CLOEXEC));
            if (channel::own_peer(*caller) >= 0) return caller;
        }
        folder.beat();
        if (round % 8 == 0 && (site.has_end() || site.has_fallen_still())) break;
    }
    return {};
}

// Until the job is over, or the folder is no longer this process's.
void keep_pages(web::Website& site, web::Folder& folder, int listener) {
    constexpr int settling_ms = 100;
    while (!site.is_over()) {
        const Descriptor caller = wait_for_turn(site, folder, listener);
        if (folder.is_lost()) return;
        site.update(static_cast<bool>(caller));
        for (int round = 0; round < 50 && !site.is_over() && site.has_end(); round++) {
            poll(nullptr, 0, settling_ms);
            site.update();
        }
        try {
            folder.write();
        } catch (const Error&) {
            if (listener < 0) throw;  // else a full disk may have room the next time
        }
    }
}

void start_publisher(const format::Path& run, const PageOptions& settings, const format::Path& folder) {
    Words words = {"parscope", "publish", absolute(run), "--pages", absolute(folder)};
    if (settings.update) words.insert(words.end(), {"--update", *settings.update});
    if (settings.has_source) words.emplace_back("--with-source");
    launch::start_sidecar(publishers_address(run), words);
}

void tell_address(int port, const std::string& token) {
    std::array<char, 256> host{};
    gethostname(host.data(), host.size() - 1);
    const passwd* user = getpwuid(geteuid());
    print(
        fmt::format("The pages are at http://localhost:{0}/{1}/\n"
                    "From another machine, first run there: ssh -L {0}:localhost:{0} {2}{3}\n"
                    "Ctrl-C stops this.\n",
                    port, token, user != nullptr ? std::string(user->pw_name) + '@' : "", host.data()));
}

}  // namespace

void PageOptions::add_to(Options& options) {
    options.value("--pages", "DIR", folder, "Keep static pages for the browser up to date in this folder");
    options.details(
        "parscope writes `DIR/index.html` and `DIR/parscope-data/`, which work from `file://` and from any plain web "
        "server. It refuses to replace an `index.html` that is not its own. A later job may take the folder over.");
    options.value("--update", "SECONDS", update, "How often to update the pages; by default it follows the job's pace");
    options.details(
        "It takes 0.1 to 86400, and every table is then renewed each time, whatever the overhead. By default a job "
        "gets about 300 updates, from 1 s to a minute apart, or fewer where they would take more than 0.7% of a core.");
    options.values("--link", "[TITLE=]URL", links, "Add a link to the pages; it may be repeated");
    options.details("A URL begins with `http`, `https`, `file` or `mailto`.");
    options.flag("--with-source", has_source, "Put the sampled lines' source code into a folder or a file of pages");
    options.details(
        "They then hold six lines on either side of each sampled line. By default they have only the lines' numbers "
        "and times, since they have no password.");
    options.flag("--no-source", has_no_source, "Keep the source code out of pages that are served, too");
    options.details("By default a server shows the source, behind its token.");
}

// A folder or a file gets handed on, and has no password.
bool PageOptions::shows_source(bool is_served) const {
    if (has_source && has_no_source)
        throw Error("--with-source and --no-source contradict each other, so give only one");
    return has_source || (is_served && !has_no_source);
}

std::optional<double> PageOptions::update_s() const {
    if (!update) return std::nullopt;
    const double seconds = positive_number("--update", update->substr(0, update->size() - update->ends_with('s')));
    if (seconds < 0.1 || seconds > 86400)
        throw Error(fmt::format("--update takes from 0.1 to 86400 seconds, not '{}'", *update));
    return seconds;
}

Words PageOptions::checked_links() const {
    Words all = links;
    std::string listed = launch::value_of("PARSCOPE_LINKS");
    std::ranges::replace(listed, '\n', ';');
    std::istringstream items(listed);
    for (std::string item; std::getline(items, item, ';');)
        if (item.find_first_not_of(" \t\r") != std::string::npos) all.push_back(item);
    for (size_t i = 0; i < all.size(); i++)
        if (!web::link_in(all[i]))
            throw Error(fmt::format("{} takes URL or TITLE=URL, not '{}'",
                                    i < links.size() ? "--link" : "PARSCOPE_LINKS", all[i]),
                        "A URL begins with https://, http://, file:// or mailto:.");
    std::ranges::transform(all, all.begin(), format::masked_link);
    return all;
}

void arrange_pages(const PageOptions& settings, launch::Request& request) {
    settings.update_s();
    settings.shows_source(false);
    request.links = settings.checked_links();
    if (launch::joins_outer_run(request)) {
        if (!settings.folder) return;
        throw Error("this is inside another parscope, whose options hold for the whole job",
                    "Give --pages to the outer one, or make a run of its own with -o.");
    }
    const std::string folder = settings.folder.value_or(launch::value_of(pages_variable));
    if (folder.empty() && settings.update) throw Error("--update sets the pace of --pages, which is not given");
    if (folder.empty()) return;
    web::Folder::prepare(folder);
    const bool is_rank = launch::is_inside_launcher(request.command);
    request.before_start = [=](const format::Path& run) {
        unsetenv(pages_variable);  // a run inside this one must not take the folder
        if (!is_rank || channel::launcher_rank() == 0) start_publisher(run, settings, folder);
    };
}

void finish_pages(const format::Path& run) {
    constexpr int patience_ms = 60'000;
    const Descriptor publisher(channel::connect_to(publishers_address(run)));
    channel::await_close(*publisher, patience_ms);
}

int publish(const Words& words) {
    Options options("parscope publish", "This command is for parscope's own use.");
    PageOptions settings;
    settings.add_to(options);
    const std::optional<Words> others = options.parse(words);
    if (!others) return 0;
    if (!settings.folder || others->size() != 1) throw Error("this command is for parscope's own use");
    collector::isolate_process();
    // A scheduler's warnings are for the job, and SIGTERM comes before the ending that the pages are to show.
    for (const int number : {SIGXFSZ, SIGPIPE, SIGHUP, SIGUSR1, SIGUSR2, SIGXCPU, SIGTERM}) signal(number, SIG_IGN);
    web::Website site({others->front(), {}, settings.update_s(), settings.shows_source(false)}, web::Mode::folder);
    web::Folder folder(*settings.folder, site);
    folder.write();
    keep_pages(site, folder, channel::listening_descriptor);
    return 0;
}

int view(const Words& words) {
    Options options("parscope view [RUN] [OPTIONS]",
                    "Shows a running or finished job in the browser. RUN is the newest here unless named.");
    options.details(
        "By default it serves the pages on 127.0.0.1, at an address with a random token, and prints the `ssh -L` line "
        "for another machine. Only one of `--port`, `--html` and `--pages` can be given.");
    PageOptions shared;
    std::optional<std::string> html, port, against;
    ScopeOptions part;
    options.value("--port", "N", port, "Serve on this port of loopback; by default on any that is free");
    options.value("--html", "FILE", html, "Write one file that needs no network, instead of serving");
    options.details(
        "It keeps as much detail as fits in about 1 MB, or 10 MB for a trace. It refuses to replace a file that is not "
        "one of its pages.");
    options.value("--against", "RUN", against, "Let the flame graph show its difference from this other run");
    options.details(
        "Red has more time in this run, and blue less. The other run is scaled to as many ranks and steps.");
    shared.add_to(options);
    part.add_to(options);
    const std::optional<Words> others = options.parse(words);
    if (!others) return 0;
    if (html.has_value() + shared.folder.has_value() + port.has_value() > 1)
        throw Error("--html, --pages and --port are three ways to open the pages, so give only one");
    if (html && shared.update) throw Error("--html writes its file once, so it takes no --update");
    const int port_number = port ? static_cast<int>(whole_number("--port", *port, 1, 65535)) : 0;
    const analysis::Scope scope = part.scope();
    const web::Settings settings{run_named_by(*others),  scope,
                                 shared.update_s(),      shared.shows_source(!html && !shared.folder),
                                 shared.checked_links(), against.value_or("")};
    if (against) model::load_streams(*against, {});
    if (scope.range.from > 0) analysis::require_start(model::load_run(settings.run, scope.range), scope.range);

    signal(SIGXFSZ, SIG_IGN);
    web::Website site(settings, html ? web::Mode::file : shared.folder ? web::Mode::folder : web::Mode::served);
    if (html) {
        const size_t size = web::write_single_file(*html, site);
        print(fmt::format("Wrote {} ({}).\n", table::printable(*html), table::format_size(static_cast<double>(size))));
    } else if (shared.folder) {
        web::Folder folder(*shared.folder, site);
        folder.write();
        print(fmt::format("The pages are in {}{}\n",
                          table::printable((*shared.folder / format::Path("index.html")).string()),
                          site.is_over() ? "" : ", and are kept up to date until the job ends."));
        keep_pages(site, folder, -1);
        if (folder.is_lost())
            throw Error(fmt::format("{} was removed, or another parscope now writes there", *shared.folder));
    } else {
        web::serve(site, port_number, tell_address);
    }
    return 0;
}

}  // namespace parscope::cli
