// Which names are those of secrets. A value that is masked in vain costs less than one that is not, so a name is
// harmless only for a listed reason.
#include <algorithm>
#include <cctype>
#include <span>

#include "store/format/secrets.hpp"

namespace parscope::format {
namespace {

using std::string_view;
using Vocabulary = std::span<const string_view>;

// Also at the end of a word, as in PGPASSWORD.
constexpr string_view secret_endings[] = {"key",        "token",       "password",      "passwords", "passwd",
                                          "passphrase", "passcode",    "secret",        "secrets",   "jwt",
                                          "credential", "credentials", "authorization", "sshpass"};
constexpr string_view innocent_words[] = {"monkey", "donkey", "turkey",  "hockey",  "jockey",  "whiskey",
                                          "lackey", "hotkey", "turnkey", "sortkey", "hashkey", "pubkey"};

// DB_PASS, but not --pass-through.
constexpr string_view secret_last_words[] = {"pass", "pwd", "auth"};

// API_KEYS, but not --tokens.
constexpr string_view plural_words[] = {"keys", "tokens"};
constexpr string_view access_words[] = {"api", "access", "auth"};

// Such an option counts or switches something, or belongs to sorting or to a language model.
constexpr string_view harmless_first_words[] = {"max", "min",  "num",  "no",     "ask",
                                                "use", "skip", "show", "enable", "disable"};
constexpr string_view harmless_qualifiers[] = {"per",    "sort", "group", "foreign", "public", "pad",   "eos",
                                               "bos",    "unk",  "mask",  "sep",     "cls",    "first", "second",
                                               "single", "two",  "multi", "low",     "high",   "band"};

// The value says where the secret is, or what it is like.
constexpr string_view harmless_last_words[] = {
    "file", "path",  "dir",   "stdin",  "fd",   "name",   "type",  "format", "size",   "len",     "length", "bits",
    "dim",  "count", "limit", "budget", "rate", "column", "field", "frame",  "frames", "dropout", "timeout"};

bool is_in(Vocabulary vocabulary, string_view word) { return std::ranges::find(vocabulary, word) != vocabulary.end(); }

// "db" and "password" from DB_PASSWORD2, --db-password and dbPassword.
std::vector<std::string> words_of_name(string_view name) {
    std::vector<std::string> words;
    unsigned char previous = 0;
    for (const unsigned char letter : name) {
        const bool begins_word = isalpha(previous) == 0 || (islower(previous) != 0 && isupper(letter) != 0);
        previous = letter;
        if (isalpha(letter) == 0) continue;
        if (begins_word) words.emplace_back();
        words.back() += static_cast<char>(tolower(letter));
    }
    return words;
}

bool says_secret(const std::vector<std::string>& words) {
    if (words.empty() || is_in(harmless_first_words, words.front()) || is_in(harmless_last_words, words.back()))
        return false;
    string_view previous;
    for (const std::string& word : words) {
        const bool has_ending =
            std::ranges::any_of(secret_endings, [&](string_view end) { return word.ends_with(end); });
        const bool is_secret = (has_ending && !is_in(innocent_words, word)) ||
                               (&word == &words.back() && is_in(secret_last_words, word)) ||
                               (is_in(plural_words, word) && is_in(access_words, previous));
        const bool is_ambiguous = word == "key" || word == "token" || word == "pass";
        if (is_secret && !(is_ambiguous && is_in(harmless_qualifiers, previous))) return true;
        previous = word;
    }
    return false;
}

}  // namespace

bool is_secret_name(string_view name) {
    if (name == "PWD") return false;
    // Capitals need not begin words: PassWord is one.
    std::string lower(name);
    for (char& letter : lower) letter = static_cast<char>(tolower(static_cast<unsigned char>(letter)));
    const std::vector<std::string> words = words_of_name(name);
    return says_secret(words) || (!words.empty() && !is_in(harmless_first_words, words.front()) &&
                                  !is_in(harmless_qualifiers, words.front()) && says_secret(words_of_name(lower)));
}

}  // namespace parscope::format
