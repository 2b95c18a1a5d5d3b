// Particles on a line, with one mistake. Usage: particles NAME [cured]
#include <mpi.h>
#include <omp.h>

#include <cmath>
#include <fstream>
#include <functional>
#include <iostream>
#include <map>
#include <numeric>
#include <string>
#include <vector>

namespace {

int rank = 0;
bool is_cured = false;
std::vector<double> positions(4000);
double energy = 0;

[[gnu::noinline]] double pair_energy(size_t particle, size_t partners) {
    double sum = 0;
    for (size_t other = 0; other < partners; other++)
        sum += 1 / std::sqrt(1 + std::abs(positions[particle] - positions[other]));
    return sum;
}

void move() {
    for (size_t i = 0; i < positions.size(); i++) energy += pair_energy(i, 400);
}

void triangle() {
    omp_set_schedule(is_cured ? omp_sched_dynamic : omp_sched_static, is_cured ? 16 : 0);
#pragma omp parallel for schedule(runtime) reduction(+ : energy)
    for (size_t i = 0; i < positions.size(); i++) energy += pair_energy(i, i * i / positions.size());
}

void critical() {
#pragma omp parallel for
    for (size_t i = 0; i < positions.size() / 4; i++) {
        const double before = is_cured ? pair_energy(i, positions.size()) : 0;
#pragma omp critical
        energy += is_cured ? before : pair_energy(i, positions.size());
    }
}

void migrate() {
    move();
    std::vector<double> arrived(positions.size());
    const size_t each = is_cured ? positions.size() : 1;
    for (int round = 0; round < 5; round++)
        for (size_t i = 0; i < positions.size(); i += each)
            MPI_Sendrecv(&positions[i], static_cast<int>(each), MPI_DOUBLE, 1 - rank, 0, &arrived[i],
                         static_cast<int>(each), MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

[[gnu::noinline]] void write_positions() {
    static std::ofstream file("positions." + std::to_string(rank));
    for (int field = 0; field < 8; field++)
        for (const double& position : positions) {
            if (is_cured)
                file.write(reinterpret_cast<const char*>(&position), sizeof position);
            else
                file << position / 7 << '\n';
        }
}

[[gnu::noinline]] void log_events() {
    static std::ofstream file("events." + std::to_string(rank));
    for (size_t i = 0; i < positions.size(); i++) {
        file << "a particle has moved\n";
        if (!is_cured) file.flush();
    }
}

[[gnu::noinline]] void remember_state() {
    static std::vector<std::vector<double>> history;
    if (is_cured) history.clear();
    history.emplace_back(250'000, energy);
}

}  // namespace

int main(int argc, char** argv) {
    const std::map<std::string, std::function<void()>> steps = {
        {"triangle", triangle},
        {"critical", critical},
        {"migrate", migrate},
        {"text", [] { move(), write_positions(); }},
        {"flushes", [] { move(), log_events(); }},
        {"leak", [] { move(), move(), move(), remember_state(); }}};
    int provided = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    is_cured = argc > 2;
    std::iota(positions.begin(), positions.end(), 0);
    for (int step = 0; step < 100; step++) {
        steps.at(argv[1])();
        MPI_Allreduce(MPI_IN_PLACE, &energy, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    }
    if (rank == 0) std::cout << energy << '\n';
    return MPI_Finalize();
}
