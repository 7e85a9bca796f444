// Zooms into the Mandelbrot set with MPI, and writes each frame as an image.
//
//     mpicc -O2 -g mandelbrot.c -o mandelbrot
//     assay profile mpirun -n 2 ./mandelbrot
//
// Each rank paints one band of rows. The set, where a point costs most, lies at the bottom of the
// picture, so the last rank works while the others wait for it in MPI_Gather. With the argument
// "interleaved" the ranks take rows in turn instead: profile that too, and compare.
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum { WIDTH = 960, HEIGHT = 720, FRAMES = 8, MOST_STEPS = 400 };

struct team {
    int rank;
    int size;
    int rows_each;
    bool interleaved;
};

// Which row of the picture is a rank's nth.
static int row_of(const struct team *team, int rank, int n)
{
    return team->interleaved ? n * team->size + rank : rank * team->rows_each + n;
}

static int steps_to_escape(double real, double imaginary)
{
    double x = 0, y = 0;
    int steps = 0;
    for (; steps < MOST_STEPS && x * x + y * y < 4; steps++) {
        double next_x = x * x - y * y + real;
        y = 2 * x * y + imaginary;
        x = next_x;
    }
    return steps;
}

static void paint_row(unsigned char *pixels, int row, double pixel_size)
{
    for (int column = 0; column < WIDTH; column++) {
        int steps = steps_to_escape(-0.15 + (column - WIDTH / 2.0) * pixel_size,
                                    0.72 - (row - HEIGHT / 2.0) * pixel_size);
        pixels[column] = steps == MOST_STEPS ? 0 : 255 * steps / (steps + 12);
    }
}

static void write_frame(const struct team *team, const unsigned char *gathered, int frame)
{
    char path[32];
    snprintf(path, sizeof path, "frame%d.pgm", frame);
    FILE *file = fopen(path, "w");
    bool good = file && fprintf(file, "P5 %d %d 255\n", WIDTH, team->rows_each * team->size) > 0;
    long start = good ? ftell(file) : 0;
    for (int i = 0; good && i < team->rows_each * team->size; i++) {
        long row = row_of(team, i / team->rows_each, i % team->rows_each);
        good = !fseek(file, start + row * WIDTH, SEEK_SET) &&
               fwrite(gathered + i * WIDTH, WIDTH, 1, file);
    }
    if (!good || fclose(file)) {
        perror(path);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

static void zoom(const struct team *team)
{
    static unsigned char mine[HEIGHT * WIDTH], gathered[HEIGHT * WIDTH];
    int bytes_each = team->rows_each * WIDTH;
    double pixel_size = 2.0 / HEIGHT;
    for (int frame = 0; frame < FRAMES; frame++) {
        for (int n = 0; n < team->rows_each; n++)
            paint_row(mine + n * WIDTH, row_of(team, team->rank, n), pixel_size);
        MPI_Gather(mine, bytes_each, MPI_BYTE, gathered, bytes_each, MPI_BYTE, 0, MPI_COMM_WORLD);
        if (team->rank == 0)
            write_frame(team, gathered, frame);
        pixel_size *= 0.85;
    }
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    struct team team = {.interleaved = argc > 1 && strcmp(argv[1], "interleaved") == 0};
    MPI_Comm_rank(MPI_COMM_WORLD, &team.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &team.size);
    team.rows_each = HEIGHT / team.size;
    double start = MPI_Wtime();
    zoom(&team);
    if (team.rank == 0)
        printf("Wrote %d frames in %.1f s.\n", FRAMES, MPI_Wtime() - start);
    MPI_Finalize();
    return 0;
}
