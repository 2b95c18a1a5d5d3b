// The code that a run's processes ran, numbered once for all its nodes. Number 0 of each kind is "unknown".
#pragma once

#include <map>
#include <unordered_map>

#include "store/format/messages.hpp"

namespace parscope::model {

struct Function {
    std::string name;
    uint32_t binary = 0;
};

// A line of a function.
struct Place {
    FunctionId function = 0;
    FileId file = 0;
    uint32_t line = 0;
    auto operator<=>(const Place&) const = default;
};

struct Location {
    uint32_t binary = 0;
    uint64_t address = 0;
    std::vector<Place> places;  // the function that holds it, then those that it was inlined into
    bool is_decoded = false;    // one of `Code::decoded` has it
};

struct Stack {
    StackId parent = 0;  // less than its own number
    LocationId location = 0;
};

class Code {
public:
    Code();

    uint32_t add_binary(const format::Binary& binary);
    LocationId add_location(uint32_t binary, uint64_t address);
    StackId add_stack(StackId parent, LocationId location);
    SiteId add_site(const format::Site& site);
    FunctionId add_function(const std::string& name, uint32_t binary);
    FileId add_file(const std::string& path);

    // Gives a name to every location that has none, and a function to every site. Returns how many had none.
    size_t finish();

    // One of no binary, such as `usleep` as a blocking call. 0 if there is none.
    FunctionId function_named(const std::string& name) const;

    // A binary's name without its folder.
    std::string module_name(uint32_t binary) const;
    const Place& caller_of(SiteId site) const { return locations[sites[site].location].places.front(); }
    const std::string& name_of(FunctionId function) const { return functions[function].name; }
    bool is_python(FunctionId function) const {
        return binaries[functions[function].binary].kind == schema::CodeKind::python;
    }

    // What the program called at a site: a method of mpi4py's, or else the MPI function.
    const std::string& call_at(SiteId site) const {
        return sites[site].method.empty() ? sites[site].function : sites[site].method;
    }

    std::vector<format::Binary> binaries;
    std::vector<Location> locations;
    std::vector<Stack> stacks;
    std::vector<format::Site> sites;
    std::vector<Function> functions;
    std::vector<std::string> files;
    std::vector<format::DecodedFunction> decoded;  // several nodes may each give one function

    // The MPI function that each site calls, and the functions that stand for what is no function.
    std::vector<FunctionId> site_functions;
    FunctionId cut_stack = 0;
    FunctionId measuring = 0;
    FunctionId idle_in_openmp = 0;
    FunctionId idle_in_blas = 0;
    FunctionId importing = 0;
    FunctionId pickling = 0;

private:
    std::map<std::tuple<std::string, std::string, uint64_t>, uint32_t> binary_ids_;
    std::map<std::pair<uint32_t, uint64_t>, LocationId> location_ids_;
    std::unordered_map<uint64_t, StackId> stack_ids_;
    std::map<std::tuple<std::string, LocationId, std::string>, SiteId> site_ids_;
    std::map<std::pair<uint32_t, std::string>, FunctionId> function_ids_;
    std::unordered_map<std::string, FileId> file_ids_;
};

}  // namespace parscope::model
