#include "store/format/secrets.hpp"

#include <gtest/gtest.h>

#include <random>

#include "store/format/messages.hpp"

namespace parscope::format {
namespace {

using Command = std::vector<std::string>;

// Each secret is written between « and ».
void expect_masked(const Command& marked) {
    const std::string opening = "«";
    const std::string closing = "»";
    Command given, wanted;
    for (std::string word : marked) {
        std::string shown = word;
        for (size_t at = 0; (at = shown.find(opening)) != std::string::npos;)
            shown.replace(at, shown.find(closing) + closing.size() - at, "***");
        for (const std::string& mark : {opening, closing})
            for (size_t at = 0; (at = word.find(mark)) != std::string::npos;) word.erase(at, mark.size());
        given.push_back(word);
        wanted.push_back(shown);
    }
    EXPECT_EQ(masked_command(given), wanted);
    EXPECT_EQ(masked_command(wanted), wanted);
}

TEST(Secrets, ANameIsKnownInAnySpelling) {
    for (const char* name : {"API_KEY",         "--api-key",
                             "apiKey",          "APIKEY",
                             "--key",           "-token",
                             "HF_TOKEN",        "hf.token",
                             "PGPASSWORD",      "PassWord",
                             "--PaSsWoRd",      "db_passwd2",
                             "SECRET_KEY_BASE", "AWS_SECRET_ACCESS_KEY",
                             "clientSecret",    "DB_PASS",
                             "MYSQL_PWD",       "SLURM_JWT",
                             "API_KEYS",        "-DLICENSE_KEY",
                             "GITHUB_TOKEN_RO", "GROUP_PASSWORD"})
        EXPECT_TRUE(is_secret_name(name)) << name;
}

TEST(Secrets, ANameThatOnlySoundsLikeOneIsHarmless) {
    for (const char* name : {"",
                             "--keyword",
                             "--monkey",
                             "--tokenizer",
                             "TOKENIZERS_PARALLELISM",
                             "--max-tokens",
                             "--tokens",
                             "maxToken",
                             "--keys",
                             "--password-file",
                             "KEY_PATH",
                             "--key-size",
                             "--sort-key",
                             "sortKey",
                             "--eos-token",
                             "--no-password",
                             "--secretion-rate",
                             "--secretary",
                             "--passes",
                             "--bypass",
                             "--pass-through",
                             "--two-pass",
                             "PWD",
                             "--author"})
        EXPECT_FALSE(is_secret_name(name)) << name;
}

TEST(Secrets, AValueIsMaskedHoweverItFollowsItsName) {
    expect_masked(
        {"mpirun", "-x", "API_KEY=«a=b,c=d»", "app", "--password=«two words»", "--token", "«abc»", "-n", "4"});
    expect_masked({"mpiexec", "-genv", "TOKEN", "«abc»", "-env", "Secret", "«-x»", "--mca", "a_key", "«1»", "app"});
    expect_masked({"srun", "--export=ALL,API_KEY=«a,b»,N=2", "--export=TOKEN=«abc==»,N=2", "app", "--key", "«-9zX»"});
    expect_masked({"app", "Server=s;Password=«a b»;User=u", R"({"n":1,"token":"«a\"b»","m":2})", "db.password=«'a»"});
    expect_masked({"curl", "-H", "Authorization: «Bearer» «abc»", "-H", "X-Api-Key: «abc»", "-H", "Accept: all"});
    expect_masked({"git", "-c", "http.token=«two words»", "pull"});
}

TEST(Secrets, WhatFollowsANameWithoutAValueStays) {
    expect_masked({"mpirun", "-x", "API_KEY", "./app", "--token", "--fast", "--key", ":", "-np", "2", "b", "--secret"});
    expect_masked({"mpiexec", "-genvlist", "TOKEN", "grep", "password", "notes.txt", "KEY=", "--max-tokens", "5"});
    expect_masked({"app", "/data/secret:/mnt", "keys/token.txt", "--title", "the key results", ""});
}

TEST(Secrets, AnAddressLosesItsPasswordAndItsTokens) {
    expect_masked({"postgres://me:«p@ss:w»@db:5432/x", "--url=https://me:«a/b#c»@host/x@y", "redis://:«1234»@host"});
    expect_masked({"https://host/x?n=1&access_token=«abc»&m=2", "https://«abcdefghijklmnopqrstuvwxyz»@host/x"});
    expect_masked({"https://host:8080/a@b", "ssh://git@host:22/x", "http://[::1]:80/@me", "file:///a:b@c"});
    EXPECT_EQ(masked_link("Key=https://me:abc@host/?key=1"), "Key=https://me:***@host/?key=***");
    EXPECT_EQ(masked_link("Token=mailto:me@host"), "Token=mailto:me@host");
}

TEST(Secrets, AScriptKeepsAllButItsSecrets) {
    expect_masked({"sh", "-c", "KEY=«a» ./app --token «b» -n 4; export SECRET='«c d»' && app --password=\"«e;f»\"|wc"});
    expect_masked({"bash", "-lc", "A=1;TOKEN=«a\\ b»;app --token\napp -n 1"});
    expect_masked({"bash", "-c", "app --key \\\n\t«abc» in; TOKEN=$(«echo abc») app"});
    expect_masked({"ssh", "host", R"(cd run; sh -c "KEY=\"«a b»\" app --secret '«c d»' x" y)"});
    expect_masked({"bash", "-c", "app --key \\\r\n «abc» in\r\nKEY=«a»\r\n"});
    expect_masked({"csh", "-c", "setenv API_KEY «abc»; app"});
    expect_masked({"python3", "-c", "import os; password = '«a b»'; os.environ['API_KEY']='«c»'; run(4)"});
    expect_masked({"sbatch", "--wrap=srun app --token «abc» 'it", "--wrap=KEY=«abc app»"});
}

TEST(Secrets, SettingsAndHintsAreMaskedButNoPath) {
    const auto second = [](const char* subject, const char* text) {
        return masked_series({.subject = subject}, {.texts = {"", text}}).texts[1];
    };
    EXPECT_EQ(second("setting", "*:cb_nodes=2:s3_key=abc:n=1"), "*:cb_nodes=2:s3_key=***:n=1");
    EXPECT_EQ(second("hints", "cb_nodes\t2\nnc_token\tabc\nkey\t?\n"), "cb_nodes\t2\nnc_token\t***\nkey\t?\n");
    EXPECT_EQ(second("file", "data/key=7"), "data/key=7");
}

TEST(Secrets, NoTextHidesALaterOption) {
    const char* const pieces[] = {"key", "=",  ":", "://", "@", "/", "'", "\"", "\\",
                                  " ",   "$(", ")", ",",   "&", "?", "1", "-"};
    std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same texts each time
    for (int round = 0; round < 20'000; round++) {
        std::string text;
        for (size_t count = random() % 16; count > 0; count--) text += pieces[random() % std::size(pieces)];
        EXPECT_EQ(masked_command({"sh", "-c", text, text, "--token", "abc"}).back(), "***") << text;
    }
}

}  // namespace
}  // namespace parscope::format
