// mpi_calls BATCHES: prints the CPU nanoseconds of two rdtsc, and for each kind of call
// those of one, straight and through the program's import, which a profiler has patched.
#include <dlfcn.h>
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <x86intrin.h>

// A batch fills the runtime's buffer several times, so that packing counts.
enum { ROUNDS = 20000 };

#define FUNCTIONS(each) \
    each(Send) each(Sendrecv) each(Isend) each(Irecv) each(Wait) each(Waitall) each(Allreduce) each(Test)
#define FIELD(name) __typeof__(MPI_##name) *name;
#define IMPORTED(name) MPI_##name,
#define LOOKED_UP(name) dlsym(RTLD_DEFAULT, "MPI_" #name),
typedef struct { FUNCTIONS(FIELD) } Mpi;

static double in, out;
static MPI_Request never_complete;

static int two_readings(const Mpi *unused) {
    __asm__ volatile("" : : "r"(__rdtsc()));
    __asm__ volatile("" : : "r"(__rdtsc()));
    return 1;
}

static int nonblocking(const Mpi *mpi) {
    MPI_Request requests[2];
    mpi->Irecv(&in, 1, MPI_DOUBLE, 0, 1, MPI_COMM_WORLD, requests);
    mpi->Isend(&out, 1, MPI_DOUBLE, 0, 1, MPI_COMM_WORLD, requests + 1);
    mpi->Waitall(2, requests, MPI_STATUSES_IGNORE);
    return 3;
}

static int blocking(const Mpi *mpi) {
    MPI_Request request;
    mpi->Irecv(&in, 1, MPI_DOUBLE, 0, 1, MPI_COMM_WORLD, &request);
    mpi->Send(&out, 1, MPI_DOUBLE, 0, 1, MPI_COMM_WORLD);
    mpi->Wait(&request, MPI_STATUS_IGNORE);
    return 3;
}

static int exchange(const Mpi *mpi) {
    mpi->Sendrecv(&out, 1, MPI_DOUBLE, 0, 1, &in, 1, MPI_DOUBLE, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return 1;
}

static int collective(const Mpi *mpi) {
    mpi->Allreduce(&out, &in, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return 1;
}

static int polling(const Mpi *mpi) {
    int flag;
    mpi->Test(&never_complete, &flag, MPI_STATUS_IGNORE);
    return 1;
}

static double nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1e9 + now.tv_nsec;
}

__attribute__((noipa)) static double batch(int (*round)(const Mpi *), const Mpi *mpi) {
    double start = nanoseconds();
    long calls = 0;
    for (int i = 0; i < ROUNDS; i++) calls += round(mpi);
    return (nanoseconds() - start) / calls;
}

int main(int count, char **arguments) {
    struct {
        const char *name;
        int (*round)(const Mpi *);
        double straight, imported;
    } kinds[] = {
        {"`MPI_Sendrecv`", exchange, INFINITY, INFINITY},
        {"`MPI_Irecv`, `MPI_Send` and `MPI_Wait`", blocking, INFINITY, INFINITY},
        {"`MPI_Irecv`, `MPI_Isend` and `MPI_Waitall`", nonblocking, INFINITY, INFINITY},
        {"`MPI_Allreduce`", collective, INFINITY, INFINITY},
        {"`MPI_Test` that finds nothing", polling, INFINITY, INFINITY},
    };
    enum { KINDS = sizeof kinds / sizeof *kinds };
    if (count != 2) return 2;
    MPI_Init(0, 0);
    const Mpi straight = {FUNCTIONS(LOOKED_UP)}, imported = {FUNCTIONS(IMPORTED)};
    MPI_Irecv(0, 0, MPI_DOUBLE, 0, 2, MPI_COMM_SELF, &never_complete);
    double floor = INFINITY;
    for (int left = atoi(arguments[1]); left > 0; left--) {
        floor = fmin(floor, batch(two_readings, 0));
        for (int k = 0; k < KINDS; k++) {
            kinds[k].straight = fmin(kinds[k].straight, batch(kinds[k].round, &straight));
            kinds[k].imported = fmin(kinds[k].imported, batch(kinds[k].round, &imported));
        }
    }
    printf("floor\t%f\n", floor);
    for (int k = 0; k < KINDS; k++) {
        printf("straight %s\t%f\n", kinds[k].name, kinds[k].straight);
        printf("imported %s\t%f\n", kinds[k].name, kinds[k].imported);
    }
    MPI_Cancel(&never_complete);
    MPI_Wait(&never_complete, MPI_STATUS_IGNORE);
    return MPI_Finalize();
}
