// Finds where the secrets are in a command's words, and in the scripts that those words may be.
#include "store/format/secrets.hpp"

#include <algorithm>
#include <cctype>
#include <sstream>

#include "schema/io.hpp"
#include "schema/system.hpp"
#include "store/format/messages.hpp"

namespace parscope::format {
namespace {

using std::string_view;

constexpr string_view mask = "***";
constexpr string_view blanks = " \t\r\n";
constexpr size_t nowhere = string_view::npos;
constexpr int deepest_script = 8;

// The part of a text that is to be masked.
struct Secret {
    size_t from, to;
};
using Secrets = std::vector<Secret>;

bool is_letter(char letter) { return isalpha(static_cast<unsigned char>(letter)) != 0; }

bool is_in_name(char letter) {
    return isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == '-' || letter == '.';
}

bool is_name(string_view text) { return !text.empty() && std::ranges::all_of(text, is_in_name); }

size_t first_of(string_view text, string_view letters, size_t from) {
    return std::min(text.find_first_of(letters, from), text.size());
}

// The name with which a text ends, also as in `"name"` and `table["name"]`.
string_view last_name(string_view text) {
    text = text.substr(0, text.find_last_not_of("\"'\\]") + 1);
    return {std::find_if_not(text.rbegin(), text.rend(), is_in_name).base(), text.end()};
}

// In scheme://user:password@host. A password that was not escaped may hold `@` and `/`.
void find_in_urls(string_view word, Secrets& found) {
    constexpr size_t longest_user = 19;  // a longer one without a password is a token
    for (size_t at = 0; (at = word.find("://", at)) != nowhere;) {
        at += 3;
        const string_view rest = word.substr(at, word.find("://", at) - at);
        const size_t sign = rest.find('@');
        if (sign == nowhere || rest.starts_with('[')) continue;
        const size_t end = rest.rfind('@', first_of(rest, "/?# ", sign));
        const size_t user_end = std::min(first_of(rest, ":/?# ", 0), end);
        if (user_end == end && end > longest_user) found.push_back({at, at + end});
        if (rest[user_end] != ':') continue;
        const size_t port_end = rest.find_first_not_of("0123456789", user_end + 1);
        const bool is_port = port_end > user_end + 1 && string_view("/? ").find(rest[port_end]) != nowhere;
        if (!is_port) found.push_back({at + user_end + 1, at + end});
    }
}

// A value takes the rest of its word, unless it is quoted, or a list such as `ALL,KEY=a,b,N=2` has a further item.
Secret value_from(string_view word, size_t from, char before_name) {
    if (from < word.size() && (word[from] == '"' || word[from] == '\'')) {
        size_t end = from + 1;
        while (end < word.size() && word[end] != word[from]) end += word[end] == '\\' ? 2 : 1;
        if (end + 1 == word.size() || (end < word.size() && string_view(",;)]} ").find(word[end + 1]) != nowhere))
            return {from + 1, end};
    }
    if (before_name == '?' || before_name == '&') return {from, first_of(word, "&", from)};
    if (string_view(",;:=").find(before_name) == nowhere) return {from, word.size()};
    const char separator = before_name == '=' ? ',' : before_name;
    for (size_t end = from; (end = word.find(separator, end)) != nowhere; end++) {
        const auto* name_end = std::find_if_not(word.begin() + end + 1, word.end(), is_in_name);
        if (name_end != word.end() && *name_end == '=' && is_letter(word[end + 1])) return {from, end};
    }
    return {from, word.size()};
}

// `name=value` and `"name":value`, anywhere in the word.
void find_assignments(string_view word, Secrets& found) {
    for (size_t sign = 1; (sign = word.find_first_of("=:", sign)) != nowhere; sign++) {
        const string_view name = last_name(word.substr(0, sign));
        const bool is_quoted = name.end() != word.begin() + sign;
        if ((word[sign] == ':' && !is_quoted) || !is_secret_name(name)) continue;
        const char before_name = name.begin() == word.begin() ? ' ' : name.begin()[-1];
        found.push_back(value_from(word, sign + 1, before_name));
        sign = found.back().to;
    }
}

bool is_option(string_view word) {
    constexpr size_t longest_short_one = 10;
    if (word.starts_with("--")) return word.size() == 2 || is_letter(word[2]);
    return word.starts_with('-') && word.size() <= longest_short_one && std::ranges::all_of(word.substr(1), is_letter);
}

// As -genv, --mca and csh's setenv do. -x and -genvlist take only a name, and then comes the program.
bool takes_name_and_value(string_view word) {
    const string_view name = word.substr(std::min(word.find_first_not_of('-'), word.size()));
    if (name == "setenv" || name == "set") return true;
    return name != word && (name == "env" || name == "genv" || name == "var" || name == "v" || name.ends_with("mca"));
}

// Whether the words before it say that this one is a secret.
bool is_announced(const std::vector<std::string>& words, size_t place) {
    const auto before = [&](size_t steps) { return steps <= place ? string_view(words[place - steps]) : ""; };
    const string_view word = words[place];
    const string_view last = before(1);
    if (word == ":" || word == "=") return false;
    if (last == "=" || last == "Bearer") return last == "Bearer" || is_secret_name(last_name(before(2)));
    if (last == "Basic" || last == "token") {
        if (before(2).ends_with(':') && is_announced(words, place - 1)) return true;
    }
    if (last.ends_with(':')) return is_secret_name(last_name(last.substr(0, last.size() - 1)));
    if (!is_name(last) || !is_secret_name(last)) return false;
    return last.starts_with('-') ? !is_option(word) : takes_name_and_value(before(2));
}

// As in `bash -lc SCRIPT`.
bool is_shells_script(const std::vector<std::string>& words, size_t place) {
    if (place == 0 || !is_option(words[place - 1]) || words[place - 1].find('c') == nowhere) return false;
    constexpr size_t max_options = 6;
    const auto end = words.begin() + static_cast<ptrdiff_t>(place);
    return std::any_of(end - static_cast<ptrdiff_t>(std::min(place, max_options)), end,
                       [](const std::string& word) { return word.ends_with("sh"); });
}

// A script's words as a shell would pass them on, and where each of their letters stood. `$(...)` counts as quoted.
struct Script {
    std::vector<std::string> words;
    std::vector<std::vector<size_t>> places;

    explicit Script(string_view text) {
        begin_word();
        char closer = 0;
        for (size_t at = 0; at < text.size(); at++) {
            const char letter = text[at];
            const bool is_escape = letter == '\\' && closer != '\'' && at + 1 < text.size();
            if (is_escape) {
                if (text.substr(++at, 2) == "\r\n") at++;
                if (text[at] != '\n' && text[at] != '\r') add(text, at);
            } else if (closer != 0) {
                letter == closer ? void(closer = 0) : add(text, at);
            } else if (letter == '\'' || letter == '"' || letter == '`') {
                closer = letter;
            } else if (text.substr(at, 2) == "$(") {
                closer = ')';
                at++;
            } else if (string_view(";&|\n").find(letter) != nowhere) {
                // An option at the end of one command does not take the next command for its value.
                begin_word();
                words.back() = ":";
                places.back() = {at};
                begin_word();
            } else {
                blanks.find(letter) != nowhere ? begin_word() : add(text, at);
            }
        }
    }

    void begin_word() {
        if (!words.empty() && words.back().empty()) return;
        words.emplace_back();
        places.emplace_back();
    }

    void add(string_view text, size_t at) {
        words.back() += text[at];
        places.back().push_back(at);
    }
};

Secrets find_in_word(const std::vector<std::string>& words, size_t place, int depth);

Secrets find_in_script(string_view text, int depth) {
    const Script script(text);
    Secrets found;
    for (size_t place = 0; place < script.words.size(); place++)
        for (const Secret& secret : find_in_word(script.words, place, depth))
            if (secret.from < secret.to)
                found.push_back({script.places[place][secret.from], script.places[place][secret.to - 1] + 1});
    return found;
}

// `--password=two words` is one value, but `ssh host 'cd run; KEY=a ./app'` and `sh -c 'KEY=a ./app'` have scripts.
Secrets find_in_word(const std::vector<std::string>& words, size_t place, int depth) {
    const string_view word = words[place];
    if (is_announced(words, place)) return {{0, word.size()}};
    Secrets found;
    find_in_urls(word, found);
    const auto urls = static_cast<ptrdiff_t>(found.size());
    find_assignments(word, found);
    const size_t first_blank = word.find_first_of(blanks);
    const bool is_script = is_shells_script(words, place);
    if (depth == deepest_script || (first_blank == nowhere && !is_script)) return found;
    const bool begins_with_secret = std::ssize(found) > urls && found[urls].from <= first_blank;
    if (is_script || !begins_with_secret) found.resize(urls);
    for (const Secret& secret : find_in_script(word, depth + 1)) found.push_back(secret);
    return found;
}

std::string masked(string_view word, Secrets secrets) {
    std::erase_if(secrets, [](const Secret& secret) { return secret.from >= secret.to; });
    std::ranges::sort(secrets, {}, &Secret::from);
    std::string result;
    size_t done = 0;
    for (const Secret& secret : secrets) {
        if (secret.from > done || result.empty()) (result += word.substr(done, secret.from - done)) += mask;
        done = std::max(done, secret.to);
    }
    return result += word.substr(done);
}

std::string masked_text(const std::string& text) { return masked_command({text}).front(); }

// A line for each: the name, a tab and the value.
std::string masked_hints(const std::string& hints) {
    std::string result;
    std::istringstream lines(hints);
    for (std::string name, value; std::getline(lines, name, '\t') && std::getline(lines, value);)
        result += name + '\t' + (is_secret_name(name) && value != "?" ? std::string(mask) : masked_text(value)) + '\n';
    return result;
}

}  // namespace

std::vector<std::string> masked_command(const std::vector<std::string>& command) {
    std::vector<std::string> result;
    result.reserve(command.size());
    for (size_t place = 0; place < command.size(); place++)
        result.push_back(masked(command[place], find_in_word(command, place, 0)));
    return result;
}

std::string masked_link(const std::string& link) {
    const size_t address = std::min(link.find("://"), link.size());
    return link.substr(0, address) + masked_text(link.substr(address));
}

Entry masked_series(const Form& form, Entry entry) {
    if (entry.texts.size() < 2) return entry;
    if (form.subject == schema::Setting::stored_as) entry.texts[1] = masked_text(entry.texts[1]);
    if (form.subject == schema::Hints::stored_as) entry.texts[1] = masked_hints(entry.texts[1]);
    return entry;
}

}  // namespace parscope::format
