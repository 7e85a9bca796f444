// A table of 16 MiB is read from its file anew in every step, though it never changes.
// slow build: cc -O2 -g slow_io.c -o slow_io
// slow run: ./slow_io
// cured build: cc -O2 -g -DCURED slow_io.c -o slow_io
// cured run: ./slow_io
#include <stdio.h>
#include <stdlib.h>

enum { ENTRIES = 2 << 20, STEPS = 300, LAYERS = 200000 };

static const char table_name[] = "opacity.bin";
static double opacity[ENTRIES];

static void require(int has_worked)
{
    if (!has_worked) {
        perror(table_name);
        exit(1);
    }
}

static void make_table(void)
{
    for (int entry = 0; entry < ENTRIES; entry++)
        opacity[entry] = 1e-3 * (entry % 97);
    FILE *file = fopen(table_name, "wb");
    require(file && fwrite(opacity, sizeof opacity, 1, file) == 1 && fclose(file) == 0);
}

static void load_table(void)
{
    FILE *file = fopen(table_name, "rb");
    require(file != NULL);
    require(fread(opacity, sizeof opacity, 1, file) == 1); // Here.
    fclose(file);
}

static double shine_through(double light, int step)
{
    for (int layer = 0; layer < LAYERS; layer++)
        light = light * (1 - opacity[step * 1000 + layer]) + 0.01;
    return light;
}

int main(void)
{
    make_table();
    double light = 1;
#ifdef CURED
    load_table();
#endif
    for (int step = 0; step < STEPS; step++) {
#ifndef CURED
        load_table();
#endif
        light = shine_through(light, step);
    }
    printf("light %.6f\n", light);
    return remove(table_name) != 0;
}
