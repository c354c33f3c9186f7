// Heat spreads through a plate. Two threads share the rows unevenly, so the trace shows one of them
// waiting at every step. `conductivity` is hot and tiny, and is muted as the program runs.
#include <pthread.h>
#include <stdio.h>

#define NOINLINE __attribute__((noinline))

enum { SIZE = 256, STEPS = 400 };
static double plates[2][SIZE][SIZE];
static pthread_barrier_t step_done;
static int steps_done;

struct rows { int first, end; };

NOINLINE double conductivity(double temperature) { return 0.15 + 0.0005 * temperature; }

NOINLINE void relax_rows(double (*next)[SIZE], double (*now)[SIZE], struct rows rows) {
    for (int y = rows.first; y < rows.end; y++)
        for (int x = 1; x < SIZE - 1; x++) {
            double around = now[y - 1][x] + now[y + 1][x] + now[y][x - 1] + now[y][x + 1];
            next[y][x] = now[y][x] + conductivity(now[y][x]) * (around - 4 * now[y][x]);
        }
}

NOINLINE void wait_for_other_thread(void) {
    if (pthread_barrier_wait(&step_done) == PTHREAD_BARRIER_SERIAL_THREAD) steps_done++;
}

NOINLINE void *simulate(void *rows) {
    for (int step = 0; step < STEPS; step++) {
        relax_rows(plates[(step + 1) % 2], plates[step % 2], *(struct rows *)rows);
        wait_for_other_thread();
    }
    return NULL;
}

NOINLINE void heat_top_edge(void) {
    for (int y = 0; y < SIZE; y++)
        for (int x = 0; x < SIZE; x++) plates[0][y][x] = plates[1][y][x] = y == 0 ? 100 : 20;
}

int main(void) {
    heat_top_edge();
    pthread_barrier_init(&step_done, NULL, 2);
    pthread_t helper;
    pthread_create(&helper, NULL, simulate, &(struct rows){1, SIZE / 3});
    simulate(&(struct rows){SIZE / 3, SIZE - 1});
    pthread_join(helper, NULL);
    printf("After %d steps, the tenth row is at %.1f degrees.\n", steps_done, plates[STEPS % 2][10][SIZE / 2]);
}
