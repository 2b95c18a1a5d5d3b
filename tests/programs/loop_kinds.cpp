// A loop whose time is nearly all in tiny functions, unless those are inlined. It runs for 0.2 s of CPU time.
#include <cstdio>
#include <ctime>
#include <vector>

struct Particle {
    double position = 0;
    double speed = 1;
    double others[14] = {};

    void move(double step) { position += step * speed; }
};

__attribute__((noinline)) void advance(std::vector<Particle>& particles, double step) {
    for (Particle& particle : particles)  // advance
        particle.move(step);
}

int main() {
    std::vector<Particle> particles(20000);
    while (std::clock() < CLOCKS_PER_SEC / 5) advance(particles, 0.1);
    std::printf("%g\n", particles[0].speed);
}
