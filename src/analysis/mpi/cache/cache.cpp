#include "analysis/mpi/cache/cache.hpp"

#include <fmt/core.h>

#include "analysis/mpi/cache/results.hpp"
#include "error/error.hpp"
#include "store/model/sealed.hpp"

namespace parscope::analysis::cache {
namespace {

// Damage inside a block does not show in the run's fingerprint, and nor does its mending by another copy.
std::string seal_of_damaged(const Run& run) { return seal_of(run) + ", damaged " + model::file_times_of(run); }

std::optional<std::string> cached_bytes(const Run& run) {
    std::error_code error;
    if (run.selection || !exists(cache_of(run), error)) return std::nullopt;
    std::optional<std::string> bytes = model::read_sealed(cache_of(run), seal_of(run));
    return bytes ? std::move(bytes) : model::read_sealed(cache_of(run), seal_of_damaged(run));
}

}  // namespace

format::Path cache_of(const Run& run) {
    if (run.range.is_all()) return run.path / "analysis";
    const auto text = [](Nanoseconds time) {
        return std::abs(time) == model::never ? "" : fmt::format("{:.3f}", seconds(time));
    };
    return run.path / fmt::format("analysis-{}-{}s", text(run.range.from), text(run.range.to));
}

std::string seal_of(const Run& run) {
    return fmt::format("parscope " PARSCOPE_VERSION ", sources {}, run {}", &source_hash[0],
                       model::fingerprint_of(run));
}

std::optional<Waiting> read_cache(const Run& run) {
    const std::optional<std::string> bytes = cached_bytes(run);
    return bytes ? unpack_waiting(*bytes, run) : std::nullopt;
}

bool has_cache(const Run& run) { return cached_bytes(run).has_value(); }

void write_cache(const Run& run, const Waiting& waiting, bool met_damage) {
    if (!model::write_sealed(cache_of(run), met_damage ? seal_of_damaged(run) : seal_of(run), pack(waiting, run)))
        throw system_error("cannot write " + cache_of(run).string());
}

}  // namespace parscope::analysis::cache
