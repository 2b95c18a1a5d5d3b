#include "store/model/code.hpp"

#include "schema/python.hpp"

namespace parscope::model {
namespace {

template <class Ids, class Thing>
auto number(Ids& ids, typename Ids::key_type key, std::vector<Thing>& things, Thing thing) {
    const auto [known, is_new] = ids.try_emplace(std::move(key), things.size());
    if (is_new) things.push_back(std::move(thing));
    return known->second;
}

}  // namespace

Code::Code()
    : binaries(1),
      locations{{.places = {Place()}}},
      stacks(1),
      sites{{"(unknown)"}},
      functions{{"(unknown)"}},
      files(1) {
    cut_stack = add_function("(cut stack)", 0);
    measuring = add_function("(parscope)", 0);
}

uint32_t Code::add_binary(const format::Binary& binary) {
    return number(binary_ids_, {binary.path, binary.build_id, binary.size}, binaries, binary);
}

LocationId Code::add_location(uint32_t binary, uint64_t address) {
    return number(location_ids_, {binary, address}, locations, {binary, address});
}

StackId Code::add_stack(StackId parent, LocationId location) {
    return number(stack_ids_, uint64_t{parent} << 32 | location, stacks, {parent, location});
}

SiteId Code::add_site(const format::Site& site) {
    return number(site_ids_, {site.function, site.location, site.method}, sites, site);
}

FunctionId Code::add_function(const std::string& name, uint32_t binary) {
    return number(function_ids_, {binary, name}, functions, {name, binary});
}

FileId Code::add_file(const std::string& path) {
    return path.empty() ? FileId(0) : number(file_ids_, path, files, path);
}

size_t Code::finish() {
    size_t unnamed = 0;
    for (Location& location : locations) {
        if (!location.places.empty()) continue;
        location.places.push_back({add_function("(unnamed in " + module_name(location.binary) + ")", location.binary)});
        unnamed++;
    }
    site_functions.clear();
    for (const format::Site& site : sites) site_functions.push_back(add_function(site.function, 0));
    idle_in_openmp = add_function("(idle in OpenMP)", 0);
    add_function("(compiling)", 0);
    idle_in_blas = add_function("(idle in BLAS)", 0);
    for (uint32_t binary = 0; binary < binaries.size(); binary++) {
        const std::string& path = binaries[binary].path;
        if (path == schema::import_module) importing = add_function(std::string(schema::import_function), binary);
        if (path.find(schema::mpi4py_file) != std::string::npos && pickling == 0)
            pickling = add_function("(pickling in mpi4py)", binary);
    }
    for (const format::Site& site : sites)
        if (!site.method.empty()) add_function(site.method, 0);
    return unnamed;
}

FunctionId Code::function_named(const std::string& name) const {
    const auto found = function_ids_.find({0, name});
    return found != function_ids_.end() ? found->second : FunctionId(0);
}

std::string Code::module_name(uint32_t binary) const {
    const std::string& path = binaries[binary].path;
    return path.substr(path.rfind('/') + 1);
}

}  // namespace parscope::model
