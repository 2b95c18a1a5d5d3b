// What screens call a function that has no name, and the code that wanted an MPI call. Both go by the sampled stacks.
#pragma once

#include <set>

#include "analysis/code/profile.hpp"

namespace parscope::analysis {

inline constexpr const char* not_sampled = "(not sampled)";
inline constexpr const char* not_sampled_note =
    "`(not sampled)` is time for which there is no stack trace, mostly in the kernel or off the CPU.";

// Whether a function's name is one such as "pw.x+0x4a1f0".
bool is_address(const std::string& name);

// Whether an address or its module's name stands in for a symbol, as in "libm.so.6 (PLT)".
bool is_nameless(const model::Code& code, FunctionId function);

// Of the C and C++ libraries and the compilers' runtimes, or of no binary. The user looks at its caller.
bool is_system_function(const model::Code& code, FunctionId function);

// The function that a program, or a script of Python, begins in.
inline bool is_main(const std::string& name) { return name == "main" || name == "<module>"; }

bool is_openmp_runtime(std::string_view module);

// "code in MatSolve", and from that or any other label what may follow "in" or "called by": "MatSolve".
std::string code_in(const std::string& caller);
std::string as_place(const std::string& label);

// What to show for the first of a live thread's frames, which are followed by their callers.
std::string label_in_stack(std::span<const format::StackFrame> frames);

// `Analysis::names` has that of a run.
class Names {
public:
    // The most frequent one, or 0, and the share of the samples that agree.
    struct Caller {
        FunctionId function = 0;
        double share = 1;
    };

    Names(const Run& run, const Profile& profile);

    // The nearest caller that has a name: of a path's last function, or of a function wherever it ran.
    FunctionId within_at(PathId path) const;
    Caller within(FunctionId function) const;

    // A function's name. For an address it is "code in MatSolve", "libfftw3.so.3 code in fft3d", "libfftw3.so.3 code"
    // or "pw.x code that calls zgemm", which several functions may share.
    std::string label(FunctionId function) const;
    std::string label_at(PathId path) const;
    std::string label_under(FunctionId function, FunctionId caller) const;

    // The same without what may differ in another run or build: a library's version, and the sampled callee.
    std::string stable_label(FunctionId function, FunctionId caller) const;

    // The nearest function above a site's wrappers that has a name, or else the nearest without.
    Caller wanted_by(SiteId site) const;

    // Words for that, to follow "in" or "called by": "solve", "solve and others", "pw.x code". Empty if unknown.
    std::string place_of(SiteId site) const;

    // The site's own caller, if that is a wrapper with a name. Else 0.
    FunctionId wrapper_of(SiteId site) const;

private:
    using Weights = std::map<FunctionId, int64_t>;

    // What the stacks show of one function.
    struct Seen {
        int64_t total = 0;
        int64_t outside_mpi = 0;
        int64_t samples_outside_mpi = 0;
        Weights named_callers;
        std::map<std::string, int64_t> callees;  // of a nameless one: the nearest names, or other libraries
        std::set<FunctionId> callers;
        std::set<FunctionId> mpi_functions;
    };

    enum class Kind : uint8_t { named, nameless, root, main };

    struct Sampled {
        int64_t weight = 0;
        int64_t count = 0;
    };
    using InCalls = std::map<std::pair<SiteId, PathId>, Sampled>;

    void add_path(PathId path, Sampled sampled, FunctionId mpi_function);
    void add_callers(const std::vector<int64_t>& totals);
    void find_wanting(const Run& run, const InCalls& in_calls);
    bool can_name(FunctionId caller, FunctionId function) const;
    FunctionId named_on(PathId path) const;
    bool is_detached(PathId path) const;
    bool is_thin(FunctionId function) const;
    FunctionId above_wrappers(const std::vector<FunctionId>& callers) const;
    std::string words_for(FunctionId function, FunctionId caller, const std::string& module) const;

    const model::Code& code_;
    const Profile& profile_;
    std::vector<std::string> modules_;  // by binary
    std::vector<Kind> kinds_;           // by function, as is the next
    std::vector<Seen> seen_;
    std::vector<Caller> wanting_;  // by site
    int64_t outside_mpi_ = 0;
};

}  // namespace parscope::analysis
