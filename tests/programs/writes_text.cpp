// Computes and saves a field in each step: printf|iostream|binary|unwritten. It prints the CPU time of the saving.
#include <cmath>
#include <cstdio>
#include <ctime>
#include <fstream>
#include <string>
#include <vector>

[[gnu::noipa]] void advance(std::vector<double>& field) {
    for (int pass = 0; pass < 8; pass++)
        for (double& value : field) value = std::sin(value) + 0.7;
}

[[gnu::noipa]] void save_field(const std::vector<double>& field, const std::string& way) {
    static std::ofstream stream("field.out");
    static FILE* const file = fopen("field.out", "w");
    char text[32];
    if (way == "binary") fwrite(field.data(), sizeof(double), field.size(), file);
    for (size_t i = 0; way != "binary" && i < field.size(); i++) {
        if (way[0] == 'p') fprintf(file, "%.12g\n", field[i]);
        if (way[0] == 'i') stream << field[i] << '\n';
        if (way[0] == 'u' && snprintf(text, sizeof text, "%.12g", field[i]) < 0) puts(text);
    }
}

int main(int /*count*/, char** words) {
    std::vector<double> field(20'000, 0.1);
    double saving = 0;
    for (int step = 0; step < 100; step++) {
        advance(field);
        const clock_t start = clock();
        save_field(field, words[1]);
        saving += static_cast<double>(clock() - start) / CLOCKS_PER_SEC;
    }
    printf("%f\n", saving);
}
