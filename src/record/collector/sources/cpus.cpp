// The node's hardware, once, and its clock speeds now and then.
#include <fmt/core.h>

#include "record/collector/kernel_text.hpp"
#include "record/collector/sources/background.hpp"
#include "record/collector/sources/hardware.hpp"
#include "record/collector/sources/network.hpp"
#include "record/collector/sources/source.hpp"
#include "schema/system.hpp"

namespace parscope::collector {
namespace {

// 0 without a driver for frequencies, as in a virtual machine.
int64_t read_mhz(int64_t cpu, const char* file) {
    const std::string khz = text_of(fmt::format("/sys/devices/system/cpu/cpu{}/cpufreq/{}", cpu, file));
    return static_cast<int64_t>(number_in(khz) + 500) / 1000;
}

class CpusSource : public Source {
public:
    CpusSource() {
        prepare_hwloc();
        surveying_.start([] {
            Survey survey{describe_hardware(), network_devices()};
            for (const Cpu& cpu : survey.hardware.cpus)
                survey.max_mhz.push_back(read_mhz(cpu.number, "cpuinfo_max_freq"));
            return survey;
        });
    }

    // The last snapshot would show the speeds of an idle node.
    void take(const Snapshot& snapshot) override {
        constexpr Nanoseconds period = 5'000'000'000;
        if (const std::optional<Survey> survey = surveying_.take(snapshot.is_last)) keep(*survey, snapshot.node);
        if (const auto speeds = clocking_.take(false))
            for (size_t i = 0; i < speeds->size(); i++)
                if ((*speeds)[i] != 0) scaled_[i]->mhz = (*speeds)[i];
        if (scaled_.empty() || clocking_.is_busy() || snapshot.now < next_clocking_ || snapshot.is_last) return;
        next_clocking_ = snapshot.now + period;
        std::vector<int64_t> cpus;
        for (const auto* cpu : scaled_) cpus.push_back(cpu->number);
        clocking_.start([cpus]() mutable {
            for (int64_t& cpu : cpus) cpu = read_mhz(cpu, "scaling_cur_freq");
            return cpus;
        });
    }

private:
    struct Survey {
        Hardware hardware;
        std::vector<NetworkDevice> devices;
        std::vector<int64_t> max_mhz;  // of each CPU
    };

    void keep(const Survey& survey, MetricWriter& node) {
        for (const Part& part : survey.hardware.parts) {
            const std::string variant = part.kind == "cache" ? std::to_string(part.size_bytes) : "";
            node.series<schema::Hardware>({part.kind, part.name, part.model, part.cpus, variant}) = {
                .count = part.count, .size = part.size_bytes, .numa_node = part.numa_node};
        }
        for (const NetworkDevice& device : survey.devices)
            node.series<schema::Hardware>({"network", device.name, device.model, device.cpus}) = {
                .count = 1, .numa_node = device.numa_node, .megabits = device.megabits};
        for (size_t i = 0; i < survey.hardware.cpus.size(); i++) {
            const Cpu& cpu = survey.hardware.cpus[i];
            auto& metrics = node.series<schema::Cpu>({fmt::format("CPU {}", cpu.number)});
            metrics = {.number = cpu.number,
                       .core = cpu.core,
                       .package = cpu.package,
                       .numa_node = cpu.numa_node,
                       .mhz = cpu.mhz,
                       .most_mhz = survey.max_mhz[i]};
            if (metrics.most_mhz != 0) scaled_.push_back(&metrics);
        }
    }

    Background<Survey> surveying_;
    Background<std::vector<int64_t>> clocking_;
    std::vector<schema::Stored<schema::Cpu>*> scaled_;  // those whose speed can be asked
    Nanoseconds next_clocking_ = 0;
};

}  // namespace

std::unique_ptr<Source> cpus_source(const format::Job& /*job*/) { return std::make_unique<CpusSource>(); }

}  // namespace parscope::collector
