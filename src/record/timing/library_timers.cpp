// parscope is built without MPI, OpenMP or Fortran, so their libraries are loaded here, and their functions declared.
#include <dlfcn.h>
#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>
#include <sstream>

#include "error/error.hpp"
#include "record/timing/subprocess.hpp"
#include "record/timing/trial.hpp"

namespace parscope::timing {
namespace {

class LoadedLibrary {
public:
    // The first of `files` that loads. It is never unloaded.
    LoadedLibrary(const std::vector<std::string>& files, std::string_view remedy) {
        std::string why;
        for (const std::string& file : files) {
            // Open MPI's plug-ins need its symbols.
            handle_ = dlopen(file.c_str(), RTLD_LAZY | RTLD_GLOBAL);
            if (handle_ != nullptr) {
                file_ = file;
                return;
            }
            if (why.empty()) why = dlerror();
        }
        throw Error(fmt::format("{}. {}", why, remedy));
    }

    template <class Function>
    Function* function(const char* name) {
        void* address = dlsym(handle_, name);
        if (address == nullptr) throw Error(fmt::format("{} has no {}", file_, name));
        if (Dl_info where{}; dladdr(address, &where) != 0) file_ = where.dli_fname;
        return reinterpret_cast<Function*>(address);
    }

    std::string file() const { return std::filesystem::weakly_canonical(file_); }

private:
    void* handle_ = nullptr;
    std::string file_;
};

// A module may add only the launcher to PATH, and leave the library to the programs' run paths.
std::vector<std::string> mpi_files() {
    std::vector<std::string> names = {"libmpi.so",      "libmpi.so.40",    "libmpi.so.12",
                                      "libmpich.so.12", "libmpi_abi.so.1", "libmpi_cray.so.12"};
    std::istringstream folders(getenv("PATH") != nullptr ? getenv("PATH") : "");
    for (std::string folder; getline(folders, folder, ':');) {
        std::error_code error;
        const std::filesystem::path launcher = std::filesystem::canonical(folder + "/mpiexec", error);
        if (error || !folder.starts_with('/')) continue;
        for (const char* inside : {"lib", "lib64", "lib/release"})
            for (const std::string& name : names)
                if (const auto file = launcher.parent_path().parent_path() / inside / name; exists(file, error))
                    return {file};
        break;
    }
    return names;
}

Trial try_mpi(const std::string& wanted) {
    LoadedLibrary mpi(wanted.empty() ? mpi_files() : std::vector{wanted},
                      "Load your MPI's module, or name its library with --mpi");
    const auto start = mpi.function<int(int*, char***)>("MPI_Init");
    const auto end = mpi.function<int()>("MPI_Finalize");
    const auto tick = mpi.function<double()>("MPI_Wtick");
    const auto time = mpi.function<double()>("MPI_Wtime");
    setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);  // or Open MPI 4 starts a daemon
    if (const int code = start(nullptr, nullptr); code != 0) throw Error(fmt::format("MPI_Init returned {}", code));
    const TimerMetrics metrics = try_timer(tick(), 1, time);
    end();
    return {{metrics}, mpi.file()};
}

Trial try_openmp() {
    LoadedLibrary openmp({"libgomp.so.1", "libomp.so", "libomp.so.5", "libiomp5.so"}, "Load your compiler's module");
    const double tick = openmp.function<double()>("omp_get_wtick")();
    return {{try_timer(tick, 1, openmp.function<double()>("omp_get_wtime"))}, openmp.file()};
}

template <class Integer>
TimerMetrics try_system_clock(LoadedLibrary& fortran, const char* name) {
    const auto system_clock = fortran.function<void(Integer*, Integer*, Integer*)>(name);
    Integer rate = 0;
    system_clock(nullptr, &rate, nullptr);
    if (rate <= 0) throw Error("SYSTEM_CLOCK says that there is no clock");
    const double tick = 1 / static_cast<double>(rate);
    return try_timer(tick, tick, [=] {
        Integer count;
        system_clock(&count, nullptr, nullptr);
        return count;
    });
}

// How gfortran 8 and later pass an array of two reals.
struct FortranPair {
    float* elements = nullptr;
    ptrdiff_t offset = -1;
    size_t element_size = sizeof(float);
    int version = 0;
    signed char rank = 1;
    signed char type = 3;
    short attribute = 0;
    ptrdiff_t span = sizeof(float);
    ptrdiff_t stride = 1;
    ptrdiff_t first = 1;
    ptrdiff_t last = 2;
};

Trial try_fortran() {
    LoadedLibrary fortran({"libgfortran.so.5"}, "Load a module of GCC 8 or later");
    const auto cpu_time = fortran.function<void(double*)>("_gfortran_cpu_time_8");
    const auto etime = fortran.function<float(FortranPair*)>("_gfortran_etime");
    std::array<float, 2> parts{};
    FortranPair pair{parts.data()};
    const auto read_cpu_time = [=] {
        double time;
        cpu_time(&time);
        return time;
    };
    return {{try_system_clock<int32_t>(fortran, "_gfortran_system_clock_4"),
             try_system_clock<int64_t>(fortran, "_gfortran_system_clock_8"), try_timer({}, 1, read_cpu_time),
             try_timer({}, 1, [&] { return etime(&pair); })},
            fortran.file()};
}

}  // namespace

std::vector<Timer> library_timers(const std::string& mpi_library) {
    std::vector<Timer> timers = measured_in_subprocess({{"MPI_Wtime", "wall", "Ranks' times need not have one origin"}},
                                                       [&] { return try_mpi(mpi_library); });
    timers.push_back(measured_in_subprocess({{"omp_get_wtime", "wall"}}, try_openmp).front());
    for (Timer& timer : measured_in_subprocess({{"SYSTEM_CLOCK (4 bytes)", "wall", "It wraps round every 25 days"},
                                                {"SYSTEM_CLOCK (8 bytes)", "wall", "It never jumps"},
                                                {"CPU_TIME", "cpu", "Of all threads. Give it a real of 8 bytes"},
                                                {"ETIME", "cpu", "4 bytes, so its step is 0.24 ms after an hour"}},
                                               try_fortran))
        timers.push_back(std::move(timer));
    return timers;
}

}  // namespace parscope::timing
