// Masks the values whose names say that they are secrets: `API_KEY=abc` becomes `API_KEY=***`. docs/privacy.md has the
// rules. Masking twice changes nothing more.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace parscope::format {

struct Entry;
struct Form;

// True for API_KEY, --dbPassword and hf.token, and false for --keyword, --max-tokens and --password-file.
bool is_secret_name(std::string_view name);

std::vector<std::string> masked_command(const std::vector<std::string>& command);

// "[TITLE=]URL". The title is no name of a value.
std::string masked_link(const std::string& link);

// Only settings and MPI's hints are changed. A path such as data/key=7 must stay apart from data/key=8.
Entry masked_series(const Form& form, Entry entry);

}  // namespace parscope::format
