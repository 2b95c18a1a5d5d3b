// `parscope --manual-pages FOLDER`, by which the build writes parscope(1) and a page for each command.
#include <fmt/format.h>

#include <filesystem>
#include <fstream>

#include "cli/options.hpp"
#include "cli/variables.hpp"
#include "error/error.hpp"

namespace parscope::cli {
namespace {

constexpr const char* about_parscope = R"(.SH NAME
parscope \- show where a parallel program's time goes, and why
.SH SYNOPSIS
.nf
\fBparscope\fR [\fIOPTIONS\fR] \fIPROGRAM\fR [\fIARGUMENTS\fR]
\fBparscope\fR \fICOMMAND\fR [\fIOPTIONS\fR] ...
\fBparscope \-\-help\fR | \fB\-\-version\fR
.fi
.SH DESCRIPTION
parscope measures a program's MPI calls, functions, files, memory, threads and GPUs.
The program is not rebuilt, and its input, output, signals and exit status pass through.
When it ends, a summary of one screen goes to standard error.
.PP
The measurements are in a folder, the \fIrun\fR, which is named after the program and never overwritten.
The other commands read it, while the job runs or after it has finished or been killed.
Where no run is named, they take the newest in the current folder.
.SH COMMANDS
)";

constexpr const char* after_commands = R"(.SH EXIT STATUS
That of the program, when one is measured.
A mistake of usage gives 2, a program that cannot be executed 126, and a missing one 127.
.SH EXAMPLES
.TP
.B parscope mpirun \-np 64 ./app
Measure a job around its launcher.
.TP
.B srun parscope run ./app
Measure it inside the launcher.
.TP
.B parscope report \-\-table functions \-\-by rank
Print a table of the newest run.
.TP
.B parscope view \-\-html job.html
Write its pages as one file.
.SH SEE ALSO
The whole manual is in the installation's folder \fIshare/doc/parscope/docs\fR, and in the pages of \fBparscope view\fR.
Its folder \fIreference\fR describes every table and column.
)";

// As text that roff neither obeys nor prettifies, with what stood between backticks in bold.
std::string roff_text(std::string_view text) {
    std::string result;
    bool is_bold = false;
    for (const char letter : text) {
        if (letter == '.' && (result.empty() || result.back() == '\n')) result += "\\&";
        switch (letter) {
            case '\\': result += "\\e"; break;
            case '-': result += "\\-"; break;
            case '\'': result += "\\(aq"; break;
            case '`':
                is_bold = !is_bold;
                result += is_bold ? "\\fB" : "\\fR";
                break;
            default: result += letter;
        }
    }
    return result;
}

// Words in capitals stand for the user's own.
std::string roff_form(std::string_view form) {
    std::string result;
    for (size_t at = 0, end = 0; at < form.size(); at = end) {
        const auto style_at = [&](size_t i) {
            return isupper(form[i]) != 0 ? 'I' : islower(form[i]) != 0 || form[i] == '-' ? 'B' : 'R';
        };
        while (end < form.size() && style_at(end) == style_at(at)) end++;
        result += fmt::format("\\f{}{}", style_at(at), roff_text(form.substr(at, end - at)));
    }
    return result + "\\fR";
}

std::string roff_option(const Option& option) {
    std::string text =
        fmt::format(".TP\n\\fB{}\\fR{}{}\n{}\n", roff_text(fmt::to_string(fmt::join(option.names, ", "))),
                    option.needs_value() ? " " : "", roff_form(option.placeholder), roff_text(option.sentences()));
    std::string choices;
    for (const Choice& choice : option.choices)
        if (!choice.description.empty())
            choices += fmt::format(".TP 18\n.B {}\n{}.\n", roff_text(choice.name), roff_text(choice.description));
    return choices.empty() ? text : text + ".RS\n.PD 0\n" + choices + ".PD\n.RE\n";
}

std::string manual_page_of(const Command& command) {
    const Synopsis synopsis = synopsis_of(command);
    std::string title(command.description.substr(0, command.description.find(". ")));
    title.front() = static_cast<char>(tolower(title.front()));
    std::string text =
        fmt::format(".SH NAME\nparscope\\-{} \\- {}\n.SH SYNOPSIS\n{}\n.SH DESCRIPTION\n{}\n.SH OPTIONS\n",
                    command.name, roff_text(title), roff_form(synopsis.usage), roff_text(synopsis.paragraphs()));
    for (const Option& option : synopsis.options) text += roff_option(option);
    if (!synopsis.notes.empty()) text += ".SH NOTES\n.nf\n" + roff_text(synopsis.notes) + ".fi\n";
    return text + ".SH SEE ALSO\n.BR parscope (1)\n";
}

void write_manual_page(const std::filesystem::path& folder, const std::string& name, const std::string& body) {
    const std::filesystem::path path = folder / (name + ".1");
    std::string capitals = name;
    for (char& letter : capitals) letter = static_cast<char>(toupper(letter));
    std::ofstream file(path);
    // Not justified or hyphenated, which would break the names of options.
    file << fmt::format(".TH {} 1 \"\" \"parscope {}\" \"parscope's manual\"\n.nh\n.ad l\n{}", capitals,
                        PARSCOPE_VERSION, body);
    if (!file.flush()) throw system_error("cannot write " + path.string());
}

}  // namespace

int manual_pages(const Words& words) {
    if (words.size() != 1) throw Error("this command is for parscope's own use");
    const std::filesystem::path folder = words.front();
    create_directories(folder);
    std::string list;
    for (const Command& command : listed_commands()) {
        list += fmt::format(".TP\n.BR parscope\\-{} (1)\n{}.\n", command.name, roff_text(command.description));
        write_manual_page(folder, fmt::format("parscope-{}", command.name), manual_page_of(command));
    }
    list += ".SH ENVIRONMENT\n";
    for (const auto& [name, value, meaning] : environment_variables)
        list += fmt::format(".TP\n\\fB{}\\fR={}\n{}\n", name, roff_form(value), roff_text(meaning));
    write_manual_page(folder, "parscope", about_parscope + list + after_commands);
    return 0;
}

}  // namespace parscope::cli
