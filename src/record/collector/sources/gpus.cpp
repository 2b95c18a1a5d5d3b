// The sensors of the GPUs that the job's processes see. NVML is not loaded until one of them has started CUDA.
#include <set>

#include "record/collector/sources/background.hpp"
#include "record/collector/sources/nvml.hpp"
#include "record/collector/sources/source.hpp"
#include "schema/gpu.hpp"

namespace parscope::collector {
namespace {

class GpusSource : public Source {
public:
    void take(const Snapshot& snapshot) override {
        constexpr Nanoseconds young_period = 200'000'000;
        constexpr Nanoseconds usual_period = 1'000'000'000;
        bool is_in_use = false;
        for (const ProcessView& process : snapshot.processes) {
            on_process_end(process);
            is_in_use |= !process.metrics.all<schema::GpuUse>().empty();
        }
        keep(snapshot);
        const bool is_due = is_in_use && snapshot.now >= next_ && !snapshot.is_last;
        if (sensing_.is_busy() || (asked_ == addresses_.size() && !is_due)) return;
        if (asked_ == 0) first_ = snapshot.now;
        asked_ = addresses_.size();
        // After a pause, a value stands for no more than the longest time between two samples.
        seconds_ = static_cast<double>(std::clamp(snapshot.now - last_, young_period / 4, 5 * usual_period)) / 1e9;
        if (last_ == 0) seconds_ = static_cast<double>(young_period) / 1e9;
        last_ = snapshot.now;
        next_ = snapshot.now + std::clamp((snapshot.now - first_) / 20, young_period, usual_period);
        sensing_.start([this, addresses = addresses_] { return sense(addresses); });
        keep(snapshot);
    }

    void on_process_end(const ProcessView& process) override {
        for (const auto& gpu : process.metrics.all<schema::Gpu>()) addresses_.emplace(gpu.pci, gpu.uuid);
    }

private:
    using Address = std::pair<std::string, std::string>;  // PCI and UUID
    using Found = std::map<Address, std::pair<ManagedGpu, Sensed>>;

    Found sense(const std::set<Address>& addresses) {
        for (const Address& address : addresses) {
            const auto [known, is_new] = found_.try_emplace(address);
            if (is_new) known->second.first = nvml_.find(address.first, address.second);
            known->second.second = nvml_.read(known->second.first);
        }
        return found_;
    }

    void keep(const Snapshot& snapshot) {
        for (const auto& [address, found] : sensing_.take(snapshot.is_last).value_or(Found())) {
            const auto& [gpu, sensed] = found;
            auto& kept = snapshot.node.series<schema::GpuSensors>({address.first, address.second, gpu.problem});
            const auto add = [&, &values = sensed](Sensor sensor, double& sum, double& seconds) {
                sum += values[sensor].value_or(0) * seconds_;
                seconds += values[sensor] ? seconds_ : 0;
            };
            add(use_sensor, kept.use, kept.use_for);
            add(clock_sensor, kept.clock, kept.clock_for);
            add(memory_clock_sensor, kept.memory_clock, kept.memory_clock_for);
            add(power_sensor, kept.power, kept.power_for);
            add(temperature_sensor, kept.temperature, kept.temperature_for);
            add(memory_sensor, kept.memory, kept.memory_for);
            std::tie(kept.index, kept.most_clock, kept.power_limit) =
                std::tie(gpu.index, gpu.max_clock, gpu.power_limit);
        }
    }

    std::set<Address> addresses_;
    size_t asked_ = 0;
    Nanoseconds first_ = 0;
    Nanoseconds last_ = 0;
    Nanoseconds next_ = 0;
    double seconds_ = 0;  // that the sample under way stands for
    Nvml nvml_;           // these two only for that work
    Found found_;
    Background<Found> sensing_;
};

}  // namespace

std::unique_ptr<Source> gpus_source(const format::Job& /*job*/) { return std::make_unique<GpusSource>(); }

}  // namespace parscope::collector
