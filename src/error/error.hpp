// The one error type of all code outside the measured program. `main` prints it.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace parscope {

// What happened and to what, and what to do about it.
class Error : public std::runtime_error {
public:
    static constexpr int usual_exit_code = 2;

    explicit Error(const std::string& what, std::string remedy = {}, int exit_code = usual_exit_code)
        : std::runtime_error(what), remedy_(std::move(remedy)), exit_code_(exit_code) {}

    const std::string& remedy() const { return remedy_; }
    int exit_code() const { return exit_code_; }

private:
    std::string remedy_;
    int exit_code_;
};

// `what`, followed by the system's words for `errno`.
Error system_error(const std::string& what, std::string remedy = {});

// The name of which `given` is most likely a typo, or nothing.
std::string nearest_name(std::string_view given, const std::vector<std::string>& names);

// "There is no KIND 'GIVEN'", with the nearest right name, or else all of them.
Error unknown_name(std::string_view kind, std::string_view given, const std::vector<std::string>& names);

}  // namespace parscope
