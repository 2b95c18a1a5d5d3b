#include "record/symbols/live_generated.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "record/generated/bare_frame.hpp"
#include "record/symbols/readable_name.hpp"

namespace parscope::symbols {
namespace {

auto copier_for(pid_t tid) {
    return [tid](void* to, uintptr_t from, size_t size) { return read_memory(tid, from, to, size) == size; };
}

// From the file's lowest address. The symbol is often hidden.
std::optional<uint64_t> offset_of_list(const ElfFile& file) {
    GElf_Phdr first{};
    for (int i = 0; gelf_getphdr(file.elf(), i, &first) != nullptr && first.p_type != PT_LOAD; i++) continue;
    for (const char* name : {".dynsym", ".symtab"}) {
        const std::optional<Section> table = file.section(name);
        Elf_Data* data = table ? elf_getdata(table->handle, nullptr) : nullptr;
        GElf_Sym symbol;
        for (int i = 0; data != nullptr && gelf_getsym(data, i, &symbol) != nullptr; i++) {
            const char* text = elf_strptr(file.elf(), table->header.sh_link, symbol.st_name);
            if (symbol.st_shndx != SHN_UNDEF && text != nullptr && strcmp(text, generated::list_symbol) == 0)
                return symbol.st_value - (first.p_vaddr - first.p_offset);
        }
    }
    return std::nullopt;
}

// Only the program and the libraries that are named for a compiler are looked at, since symbols are slow to read.
std::vector<uint64_t> lists_in(pid_t tid, const Mappings& mappings) {
    std::error_code error;
    const std::string program = std::filesystem::read_symlink(fmt::format("/proc/{}/exe", tid), error);
    std::vector<uint64_t> lists;
    for (uint64_t start = 0; (start = mappings.next_start(start)) != UINT64_MAX;) {
        const Range<MappedFile>* mapping = mappings.find(start);
        if (mapping == nullptr || mapping->value.offset != 0 || mapping->value.deleted) continue;
        const std::string& path = mapping->value.path;
        const std::string name = module_name(path);
        const auto has = [&](const char* part) { return name.find(part) != std::string::npos; };
        if (path != program && !has("LLVM") && !has("llvm") && !has("jit")) continue;
        if (const std::unique_ptr<ElfFile> file = ElfFile::open(fmt::format("/proc/{}/root{}", tid, path)))
            if (const std::optional<uint64_t> offset = offset_of_list(*file)) lists.push_back(start + *offset);
    }
    return lists;
}

// Of the process as it sees itself. Empty unless it has been written since the process began.
std::string perf_map_of(pid_t tid) {
    constexpr int fields_before_start = 19;
    uint32_t pid = 0;
    uint32_t own_pid = 0;
    std::ifstream status(fmt::format("/proc/{}/status", tid));
    for (std::string line; getline(status, line);) {
        if (line.starts_with("Tgid:")) own_pid = pid = std::stoul(line.substr(line.rfind('\t')));
        if (line.starts_with("NStgid:")) own_pid = std::stoul(line.substr(line.rfind('\t')));
    }
    std::string field;
    getline(std::ifstream(fmt::format("/proc/{}/stat", pid)), field);
    std::istringstream fields(field.substr(field.rfind(')') + 1));
    for (int i = 0; i < fields_before_start; i++) fields >> field;
    int64_t started = 0;
    timespec since_boot{};
    clock_gettime(CLOCK_BOOTTIME, &since_boot);
    const std::string path = fmt::format("/proc/{}/root{}", tid, generated::MapPath(own_pid).text);
    struct stat file {};
    if (!(fields >> started) || lstat(path.c_str(), &file) != 0) return {};
    const int64_t age = since_boot.tv_sec - started / sysconf(_SC_CLK_TCK);
    return time(nullptr) - file.st_mtim.tv_sec <= age + 1 ? path : "";
}

struct LiveMemory {
    const StackCopy& stack;
    const Mappings& mappings;

    bool word(uintptr_t address, uintptr_t& value) const {
        const std::optional<uint64_t> found = stack.word_at(address);
        value = found.value_or(0);
        return found.has_value();
    }
    bool is_code(uintptr_t address) const {
        const Range<MappedFile>* mapping = mappings.find(address);
        return mapping != nullptr && mapping->value.is_executable;
    }
};

}  // namespace

void LiveGenerated::read(pid_t tid) {
    is_read_ = true;
    map_.read(perf_map_of(tid));
    const auto copy = copier_for(tid);
    std::vector<Range<Object*>> code;
    for (const uint64_t address : lists_in(tid, mappings_)) {
        generated::List list{};
        if (!copy(&list, address, sizeof list)) continue;
        generated::Entry entry{.next = list.first};
        while (objects_.size() < generated::max_objects && copy(&entry, entry.next, sizeof entry)) {
            Object& object = objects_.emplace_back(Object{entry});
            Elf64_Ehdr header;
            if (entry.size > generated::max_object_size || !generated::read_header(entry, copy, header)) continue;
            generated::for_each_section(entry, header, copy, [&](size_t, const Elf64_Shdr& section) {
                if (generated::is_loaded_code(section))
                    code.push_back({section.sh_addr, section.sh_addr + section.sh_size, &object});
            });
        }
    }
    code_ = RangeIndex(std::move(code));
}

LiveGenerated::Object* LiveGenerated::object_at(pid_t tid, uint64_t address) {
    if (!is_read_) read(tid);
    const Range<Object*>* found = code_.find(address);
    if (found == nullptr) return nullptr;
    Object& object = *found->value;
    if (!object.names) {
        std::vector<char> bytes(object.entry.size);
        if (!copier_for(tid)(bytes.data(), object.entry.object, bytes.size())) return nullptr;
        link_as_loaded(bytes, loops_);
        object.names = Names::of_generated(bytes, loops_);
        object.rules = std::make_unique<FrameRules>(ElfFile::in_memory(std::move(bytes)));
    }
    return &object;
}

std::vector<Frame> LiveGenerated::names_at(pid_t tid, uint64_t address) {
    if (Object* object = object_at(tid, address)) return object->names->at(address);
    return {map_.at(address).value_or(Frame{"(code in no file)"})};
}

// A thread that was not stopped shows no frame pointer, unless a callee has saved it.
Step LiveGenerated::step(pid_t tid, uint64_t address, const Step& from, const StackCopy& stack) {
    const Registers& registers = from.caller;
    Object* const object = object_at(tid, address);
    if (object != nullptr)
        if (Step step = object->rules->step(address, registers, stack); step.result != Step::Result::lost) return step;
    LiveMemory memory{stack, mappings_};
    if (!memory.is_code(address) || !registers[stack_pointer]) return {};
    generated::BareFrame frame({registers[program_counter].value_or(0), *registers[stack_pointer],
                                registers[frame_pointer].value_or(0), registers[arch::return_address].value_or(0)},
                               from.from_signal, memory);
    const auto [start, end] = object != nullptr ? object->names->function_at(address) : std::pair<uint64_t, uint64_t>();
    const std::optional<generated::Position> caller =
        end != 0 ? frame.caller_of_function(start, end) : frame.caller_of_unknown(true);
    if (!caller || !memory.is_code(caller->pc)) return {};
    Step step{Step::Result::caller};
    step.caller[program_counter] = caller->pc;
    step.caller[stack_pointer] = caller->sp;
    if (caller->frame_pointer != 0) step.caller[frame_pointer] = caller->frame_pointer;
    return step;
}

}  // namespace parscope::symbols
