#include "store/model/file_times.hpp"

#include "schema/io.hpp"

namespace parscope::model {

void fit_estimated_file_times(Process& process) {
    using File = Row<schema::File>;
    constexpr std::array<Nanoseconds File::*, 4> times{&File::reading, &File::writing, &File::syncing, &File::metadata};
    double estimated = 0;
    double room = seconds(process.life().length()) * static_cast<double>(process.threads.size());
    for (const File& file : process.metrics<schema::File>())
        for (const auto time : times) {
            if (file.is_estimated.value_or(false))
                estimated += seconds(file.*time);
            else if (file.kind != "stream")
                room -= seconds(file.*time);
        }
    if (room <= 0 || estimated <= room) return;
    for (const std::unique_ptr<Series>& series : process.series)
        if (auto* file = dynamic_cast<File*>(series.get()); file != nullptr && file->is_estimated.value_or(false))
            for (const auto time : times)
                file->*time = Nanoseconds(static_cast<double>(file->*time) * room / estimated);
}

}  // namespace parscope::model
