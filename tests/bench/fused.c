// The step of particle_peers.py as one loop, with the same arguments and output. Built with
// -Ofast -march=native, it calls glibc's vector exp.
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { MOST = 1 << 20 };

#define SCALE 0.6

static double stream[MOST], means[MOST], sds[MOST], slopes[MOST], heights[MOST], mass[MOST];
static volatile double effective_size;

static size_t load(const char *path, double *values) {
    FILE *file = fopen(path, "rb");
    if (!file) return 0;
    const size_t count = fread(values, sizeof *values, MOST, file);
    return fclose(file) == 0 ? count : 0;
}

static double run(size_t steps, size_t count) {
    const double inflow = 1 / (double)count;
    double total = 0;
    memset(mass, 0, count * sizeof *mass);
    for (size_t t = 0; t < steps; t++) {
        const double x = stream[t], base = SCALE * (x * x / 2 - 1);
        double squares = total = 0;
        for (size_t i = 0; i < count; i++) {
            const double gap = x - means[i];
            mass[i] = (mass[i] + inflow) * exp(base + heights[i] + slopes[i] * gap * gap);
            total += mass[i];
            squares += mass[i] * mass[i];
        }
        effective_size = total * total / squares;
    }
    return log(total);
}

int main(int argument_count, char **arguments) {
    if (argument_count != 4) return 2;
    const size_t steps = load(arguments[1], stream), count = load(arguments[2], means);
    if (count == 0 || load(arguments[3], sds) != count) return 1;
    for (size_t i = 0; i < count; i++) {
        slopes[i] = -SCALE / 2 / pow(sds[i], 4);
        heights[i] = SCALE / (sds[i] * sds[i]);
    }
    double best = 1e9, result = 0;
    for (int turn = 0; turn < 8; turn++) {
        const clock_t started = clock();
        result = run(steps, count);
        best = fmin(best, (double)(clock() - started) / CLOCKS_PER_SEC);
    }
    return printf("hand-fused C\t%g\t%.17g\n", best, result) < 0;
}
