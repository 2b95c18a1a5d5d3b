#include "record/symbols/live_stacks.hpp"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <thread>

namespace parscope::symbols {
namespace {

using Strings = std::vector<std::string>;
constexpr const char* sample_program = SAMPLES "/blocked";

// samples/blocked.c, once it is about to block.
class Blocked {
public:
    explicit Blocked(const char* way, const char* program = sample_program) {
        std::array<int, 2> input{};
        std::array<int, 2> output{};
        if (pipe2(input.data(), O_CLOEXEC) != 0 || pipe2(output.data(), O_CLOEXEC) != 0) std::abort();
        pid_ = fork();
        if (pid_ == 0) {
            dup2(input[0], 0);
            dup2(output[1], 1);
            _exit(execl(program, program, way, nullptr));
        }
        input_ = input[1];
        close(input[0]);
        close(output[1]);
        char ready = 0;
        EXPECT_EQ(read(output[0], &ready, 1), 1);
        close(output[0]);
    }
    Blocked(const Blocked&) = delete;
    Blocked& operator=(const Blocked&) = delete;

    ~Blocked() {
        close(input_);
        int status = -1;
        waitpid(pid_, &status, 0);
        EXPECT_EQ(status, 0) << "the program noticed";
    }

    pid_t pid() const { return pid_; }

    char state() const {
        std::string line;
        std::getline(std::ifstream("/proc/" + std::to_string(pid_) + "/stat"), line);
        return line[line.rfind(") ") + 2];
    }

    ProcessStacks stacks_once_in(char wanted) const {
        while (state() != wanted) std::this_thread::yield();
        return LiveStacks().of(pid_);
    }

private:
    pid_t pid_;
    int input_;
};

// The program's own functions, without libc's and its entry point.
Strings own_functions(const ThreadStack& stack) {
    Strings names;
    for (const StackFrame& frame : stack.frames)
        if (frame.functions.back().file.ends_with("blocked.c")) names.push_back(frame.functions.back().function);
    return names;
}

TEST(LiveStacks, GivesTheWholeStackOfABlockedProcess) {
    const ProcessStacks stacks = Blocked("poll").stacks_once_in('S');
    ASSERT_EQ(stacks.threads.size(), 1) << stacks.reason;
    EXPECT_EQ(own_functions(stacks.threads[0]), (Strings{"wait_in_poll", "main"}));
    EXPECT_TRUE(stacks.threads[0].whole);
}

TEST(LiveStacks, GivesEveryThreadWithTheMainOneFirst) {
    const Blocked program("threads");
    const ProcessStacks stacks = program.stacks_once_in('S');
    ASSERT_EQ(stacks.threads.size(), 2) << stacks.reason;
    EXPECT_EQ(stacks.threads[0].tid, program.pid());
    EXPECT_EQ(own_functions(stacks.threads[0]), Strings{"main"});
    EXPECT_EQ(own_functions(stacks.threads[1]).back(), "spin");
    EXPECT_TRUE(stacks.threads[1].whole);
}

TEST(LiveStacks, GoesThroughASignalHandler) {
    const ProcessStacks stacks = Blocked("handler").stacks_once_in('S');
    EXPECT_EQ(own_functions(stacks.threads.at(0)), (Strings{"wait_in_poll", "in_handler", "main"}));
    EXPECT_TRUE(stacks.threads[0].whole);
}

TEST(LiveStacks, MarksAStackThatIsCut) {
    const ProcessStacks stacks = Blocked("deep").stacks_once_in('S');
    EXPECT_EQ(stacks.threads.at(0).frames.size(), LiveStacks::max_depth);
    EXPECT_FALSE(stacks.threads[0].whole);
}

TEST(LiveStacks, DoesNotInterruptACallThatAStopWouldBreak) {
    const ProcessStacks stacks = Blocked("epoll").stacks_once_in('S');
    EXPECT_EQ(own_functions(stacks.threads.at(0)), (Strings{"wait_in_epoll", "main"}));
}

TEST(LiveStacks, DoesNotInterruptACallThatIsEnteredMeanwhile) {
    const Blocked program("brief-epolls");
    LiveStacks stacks;
    int taken = 0;
    for (int i = 0; i < 1000; i++) taken += stacks.of(program.pid()).error == 0 ? 1 : 0;
    EXPECT_GT(taken, 0);
}

TEST(LiveStacks, AStoppedProcessStaysStopped) {
    const Blocked program("poll");
    kill(program.pid(), SIGSTOP);
    EXPECT_EQ(own_functions(program.stacks_once_in('T').threads.at(0)).back(), "main");
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    while (program.state() == 'R') std::this_thread::yield();
    EXPECT_EQ(program.state(), 'T');
    kill(program.pid(), SIGCONT);
}

TEST(LiveStacks, NamesAProgramThatWasDeleted) {
    const std::string copy = testing::TempDir() + "blocked" + std::to_string(getpid());
    std::filesystem::copy(sample_program, copy);
    const Blocked program("poll", copy.c_str());
    std::filesystem::remove(copy);
    EXPECT_EQ(own_functions(program.stacks_once_in('S').threads.at(0)), (Strings{"wait_in_poll", "main"}));
}

TEST(LiveStacks, SaysThatAProcessHasEnded) {
    const pid_t ended = Blocked("poll").pid();
    const ProcessStacks stacks = LiveStacks().of(ended);
    EXPECT_EQ(stacks.error, ESRCH);
    EXPECT_TRUE(stacks.threads.empty());
}

}  // namespace
}  // namespace parscope::symbols
