// A trajectory is flushed after every point, so each 16 bytes cost a system call.
// slow build: cc -O2 -g small_io.c -o small_io
// slow run: ./small_io
// cured build: cc -O2 -g -DCURED small_io.c -o small_io
// cured run: ./small_io
#include <stdio.h>

enum { STEPS = 450000, SUBSTEPS = 40 };

struct point {
    double position;
    double velocity;
};

// A Van der Pol oscillator.
static struct point advance(struct point at)
{
    const double dt = 1e-3;
    at.velocity += dt * ((1 - at.position * at.position) * at.velocity - at.position);
    at.position += dt * at.velocity;
    return at;
}

int main(void)
{
    FILE *trajectory = fopen("trajectory.bin", "wb");
    if (!trajectory) {
        perror("trajectory.bin");
        return 1;
    }
    struct point at = {1, 0};
    for (int step = 0; step < STEPS; step++) {
        for (int substep = 0; substep < SUBSTEPS; substep++)
            at = advance(at);
        fwrite(&at, sizeof at, 1, trajectory);
#ifndef CURED
        fflush(trajectory); // Here.
#endif
    }
    printf("%ld bytes, ending at %.6f\n", ftell(trajectory), at.position);
    fclose(trajectory);
    return remove("trajectory.bin") != 0;
}
