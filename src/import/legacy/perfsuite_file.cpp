#include "import/legacy/perfsuite_file.hpp"

#include <expat.h>
#include <fmt/core.h>

#include <charconv>
#include <cmath>

#include "import/binary_file.hpp"

namespace parscope::importing {
namespace {

using Attributes = const XML_Char**;

std::string_view attribute(Attributes attributes, std::string_view name) {
    for (; *attributes != nullptr; attributes += 2)
        if (attributes[0] == name) return attributes[1];
    return {};
}

std::string_view without_spaces(std::string_view text) {
    const size_t first = text.find_first_not_of(" \t\r\n");
    return first == text.npos ? "" : text.substr(first, text.find_last_not_of(" \t\r\n") + 1 - first);
}

bool is_report(std::string_view element) { return element == "hwpcreport" || element == "hwpcprofilereport"; }

class PerfSuiteParser {
public:
    explicit PerfSuiteParser(const Input& input) : input_(input), parser_(XML_ParserCreate(nullptr), XML_ParserFree) {
        if (!parser_) throw std::bad_alloc();
        XML_SetUserData(parser_.get(), this);
        XML_SetElementHandler(parser_.get(), guarded<&PerfSuiteParser::start>, guarded<&PerfSuiteParser::end>);
        XML_SetCharacterDataHandler(parser_.get(), guarded<&PerfSuiteParser::add_text>);
        XML_SetStartDoctypeDeclHandler(parser_.get(), guarded<&PerfSuiteParser::check_type>);
        XML_SetSkippedEntityHandler(parser_.get(), guarded<&PerfSuiteParser::refuse_entity>);
    }

    std::vector<PerfSuiteReport> read() {
        BinaryFile file(input_, std::endian::native);
        while (file.left() > 0) {
            const std::string_view piece = file.take(std::min<uint64_t>(file.left(), BinaryFile::max_piece)).bytes;
            parse(piece, false);
            // Expat keeps an unfinished tag or comment, and reads it again with each piece.
            if (static_cast<int64_t>(file.offset()) - reached_ > longest_text)
                throw wrong("a tag, comment or text is longer than 1 MiB");
        }
        parse({}, true);
        if (reports_.empty()) throw Error(input_.path.string() + " holds no report of PerfSuite's");
        return std::move(reports_);
    }

private:
    static constexpr int64_t longest_text = 1 << 20;
    static constexpr size_t deepest = 32;

    // An exception may not pass through Expat.
    template <auto handler, class... Arguments>
    static void guarded(void* data, Arguments... arguments) {
        auto& self = *static_cast<PerfSuiteParser*>(data);
        try {
            if (!self.failure_) (self.*handler)(arguments...);
        } catch (...) {
            self.failure_ = std::current_exception();
            XML_StopParser(self.parser_.get(), XML_FALSE);
        }
    }

    void parse(std::string_view piece, bool is_last) {
        if (XML_Parse(parser_.get(), piece.data(), static_cast<int>(piece.size()), is_last) == XML_STATUS_OK) return;
        if (failure_) std::rethrow_exception(failure_);
        if (is_last) throw Error(fmt::format("{} is cut short: it ends in line {}", input_.path.string(), line()));
        throw wrong(XML_ErrorString(XML_GetErrorCode(parser_.get())));
    }

    uint64_t line() const { return XML_GetCurrentLineNumber(parser_.get()); }

    Error wrong(std::string_view what) const {
        return Error(fmt::format("{}, line {}: {}", input_.path.string(), line(), what));
    }

    void check_type(const XML_Char*, const XML_Char*, const XML_Char*, int has_declarations) {
        if (has_declarations != 0) throw wrong("it declares entities or elements of its own, as PerfSuite never does");
    }

    void refuse_entity(const XML_Char* name, int) { throw wrong(fmt::format("the entity &{:.40}; is unknown", name)); }

    void add_text(const XML_Char* text, int size) { text_.append(text, size); }

    template <class Number, class... Base>
    Number number(std::string_view text, Base... base) const {
        text = without_spaces(text);
        if (sizeof...(base) != 0 && text.starts_with("0x")) text.remove_prefix(2);
        Number value{};
        const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base...);
        if (error != std::errc() || end != text.end() || !(value >= Number()) || std::isinf(value))
            throw wrong(
                fmt::format("<{}> has '{}' where a number of 0 or more belongs", open_.back(), text.substr(0, 40)));
        return value;
    }

    std::string_view parent() const { return open_.size() < 2 ? std::string_view() : open_[open_.size() - 2]; }

    void start(const XML_Char* element, Attributes attributes) {
        reached_ = XML_GetCurrentByteIndex(parser_.get());
        if (open_.size() == deepest) throw wrong("its elements are nested too deeply");
        const std::string_view name = open_.emplace_back(element);
        text_.clear();
        if (is_report(name)) {
            report_ = &reports_.emplace_back();
            profile_ = nullptr;
        } else if (report_ != nullptr && (name == "hwpcprofiledata" || name == "hwpcprofile")) {
            profile_ = &report_->profiles.emplace_back();
            profile_->source = attribute(attributes, "class");
            profile_->has_lines = name == "hwpcprofile";
        } else if (profile_ != nullptr) {
            start_in_profile(name, attributes);
        } else if (report_ != nullptr && name == "hwpceventdata") {
            report_->is_multiplexed = attribute(attributes, "multiplexed") == "yes";
            report_->facts.emplace_back("counted in mode", attribute(attributes, "domain"));
        } else {
            detail_ = attribute(attributes, name == "hwpcevent" ? "name" : "units");
        }
    }

    void start_in_profile(std::string_view name, Attributes attributes) {
        const auto given = [&](std::string_view key) { return attribute(attributes, key); };
        if (name == "profileevent" || name == "hwpcevent") {
            profile_->event = given("name");
            if (profile_->has_lines) profile_->source = given("class");
        } else if (name == "module" && parent() != "modules") {  // an older psprocess lists them apart
            profile_->modules.push_back({std::string(given(profile_->has_lines ? "name" : "file")),
                                         profile_->has_lines ? 0 : number<uint64_t>(given("offset"), 16)});
        } else if (name == "samples") {
            base_ = given("pcbase").empty() ? 16 : number<int>(given("pcbase"));
            if (base_ != 10 && base_ != 16) throw wrong("its addresses are neither decimal nor hexadecimal");
        } else if (name == "file") {
            detail_ = given("name");
        } else if (name == "function") {
            profile_->functions.push_back({std::string(given("name")), detail_});
        } else if (name == "sample" || name == "line") {
            samples_ = {static_cast<uint32_t>(profile_->modules.size() - 1),
                        static_cast<uint32_t>(profile_->functions.size() - 1)};
            if (name == "sample") samples_.address = number<uint64_t>(given("pc"), base_);
            if (name == "line" && !given("lineno").starts_with('?')) samples_.line = number<uint32_t>(given("lineno"));
        }
    }

    void end(const XML_Char* element) {
        reached_ = XML_GetCurrentByteIndex(parser_.get());
        const std::string_view name = element;
        if (is_report(name)) {
            if (report_ != nullptr && !report_->wall_s && !report_->wall_ticks)
                throw wrong("a report has no <wallclock>");
            report_ = nullptr;
            profile_ = nullptr;
        } else if (profile_ != nullptr) {
            end_in_profile(name);
        } else if (report_ != nullptr && parent() != "hwpcprofilereport") {  // those say when psprocess ran
            end_in_report(name, without_spaces(text_));
        }
        open_.pop_back();
        text_.clear();
    }

    void end_in_profile(std::string_view name) {
        if (name == "threshold" || name == "period") profile_->period = number<uint64_t>(text_);
        if (name == "totalsamples") profile_->total = number<uint64_t>(text_);
        if (name == "sample" || name == "line") {
            samples_.count = number<uint64_t>(text_);
            profile_->samples.push_back(samples_);
        }
        if (name == "hwpcprofiledata" || name == "hwpcprofile") profile_ = nullptr;
    }

    void end_in_report(std::string_view name, std::string_view text) {
        if (name == "date") report_->date = text;
        if (name == "hostname") report_->host = text;
        if (name == "command") report_->command = text;
        if (name == "pid") report_->pid = number<int32_t>(text);
        if (name == "thread") report_->thread = number<uint32_t>(text);
        if (name == "wallclock") (detail_ == "ticks" ? report_->wall_ticks : report_->wall_s) = number<double>(text);
        if (name == "usertime") report_->user_s = number<double>(text);
        if (name == "systemtime") report_->system_s = number<double>(text);
        if (name == "clockspeed") report_->megahertz = number<double>(text);
        if (name == "hwpcevent") report_->counts.emplace_back(detail_, number<uint64_t>(text));
        if (name == "annotation") report_->facts.emplace_back("annotation", text);
        if (name == "brand") report_->facts.emplace_back("CPU", text);
        if (name == "cpucount") report_->facts.emplace_back("CPUs", text);
    }

    const Input& input_;
    std::unique_ptr<XML_ParserStruct, void (*)(XML_Parser)> parser_;
    std::exception_ptr failure_;
    int64_t reached_ = 0;  // the latest tag's offset
    std::vector<std::string> open_;
    std::string text_;
    std::string detail_;  // an attribute that is needed later
    int base_ = 16;
    PerfSuiteProfile::Samples samples_;
    std::vector<PerfSuiteReport> reports_;
    PerfSuiteReport* report_ = nullptr;
    PerfSuiteProfile* profile_ = nullptr;
};

}  // namespace

std::vector<PerfSuiteReport> read_perfsuite_file(const Input& input) {
    refuse_oversized(input, largest_perfsuite_file, "a file of PerfSuite's");
    return PerfSuiteParser(input).read();
}

}  // namespace parscope::importing
