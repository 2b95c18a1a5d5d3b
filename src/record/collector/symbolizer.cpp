#include "record/collector/symbolizer.hpp"

#include <utility>

#include "record/clock/clock.hpp"

namespace parscope::collector {

void Symbolizer::ask(LocationId location, const std::shared_ptr<symbols::Names>& names, uint64_t address) {
    asked_.push_back({location, names, address});
    unanswered_++;
}

void Symbolizer::answer(LocationId location, std::vector<symbols::Frame> frames) {
    const std::lock_guard lock(mutex_);
    answers_.emplace_back(location, std::move(frames));
}

void Symbolizer::name_all() {
    is_paused_ = false;
    name_within(0, false);
}

void Symbolizer::name_within(Nanoseconds allowance, bool rescues) {
    if (unanswered_ == 0) return;
    queue_.perform([this, allowance, rescues, asked = std::exchange(asked_, {})] {
        for (const Question& question : asked)
            waiting_[{question.names->is_the_systems(), question.names.get()}].push_back(question);
        work(allowance, rescues);
    });
}

void Symbolizer::work(Nanoseconds allowance, bool rescues) {
    const Nanoseconds end = clock::thread_cpu_time() + allowance;
    for (auto& [key, questions] : waiting_) {
        symbols::Names& names = *key.second;
        const bool is_urgent = rescues && names.is_gone();
        const auto may_go_on = [&] {
            if (!is_paused_ || is_urgent) return true;
            const Nanoseconds left = end - clock::thread_cpu_time();
            return left > 0 && names.expected_reading_ns() < left;
        };
        while (!questions.empty() && may_go_on()) {
            const Question question = std::move(questions.back());
            questions.pop_back();
            unanswered_--;
            answer(question.location, names.at(question.address));
        }
    }
    std::erase_if(waiting_, [](const auto& binary) { return binary.second.empty(); });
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
