// Four threads of one rank send to it at once, in bursts, each with its own tag and size.
#include <assert.h>
#include <mpi.h>
#include <pthread.h>

enum { THREADS = 4, BURSTS = 50, BURST = 100 };

static void *work(void *argument) {
    int tag = (long)argument, out[THREADS] = {tag}, in[BURST][THREADS];
    MPI_Request requests[2 * BURST];
    for (int burst = 0; burst < BURSTS; burst++) {
        for (int i = 0; i < BURST; i++) {
            MPI_Irecv(in[i], THREADS, MPI_INT, 0, tag, MPI_COMM_WORLD, requests + 2 * i);
            MPI_Isend(out, tag, MPI_INT, 0, tag, MPI_COMM_WORLD, requests + 2 * i + 1);
        }
        MPI_Waitall(2 * BURST, requests, MPI_STATUSES_IGNORE);
        assert(in[BURST - 1][0] == tag);
    }
    return 0;
}

int main(void) {
    int level;
    pthread_t threads[THREADS];
    MPI_Init_thread(0, 0, MPI_THREAD_MULTIPLE, &level);
    assert(level == MPI_THREAD_MULTIPLE);
    for (long i = 0; i < THREADS; i++) pthread_create(threads + i, 0, work, (void *)(i + 1));
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], 0);
    return MPI_Finalize();
}
