#include "record/collector/symbolizer.hpp"

#include <utility>

namespace parscope::collector {

void Symbolizer::ask(std::vector<Question> questions) {
    if (questions.empty()) return;
    queue_.perform([this, questions = std::move(questions)] {
        for (const Question& question : questions) {
            std::vector<symbols::Frame> frames = question.names->at(question.address);
            const std::lock_guard lock(mutex_);
            answers_.emplace_back(question.location, std::move(frames));
        }
    });
}

void Symbolizer::tell(LocationId location, const symbols::Frame& frame) {
    const std::lock_guard lock(mutex_);
    answers_.emplace_back(location, std::vector{frame});
}

uint32_t Symbolizer::number_of(const std::string& text, format::Names& names) {
    if (text.empty()) return 0;
    const auto [known, is_new] = strings_.try_emplace(text, strings_.size() + 1);
    if (is_new) names.strings.push_back(text);
    return known->second;
}

void Symbolizer::take(format::Names& names) {
    std::unique_lock lock(mutex_);
    const auto answers = std::exchange(answers_, {});
    lock.unlock();
    for (const auto& [location, frames] : answers) {
        for (const symbols::Frame& frame : frames) {
            names.locations.push_back(location);
            names.functions.push_back(number_of(frame.function, names));
            names.files.push_back(number_of(frame.file, names));
            names.lines.push_back(frame.line);
        }
    }
}

}  // namespace parscope::collector
