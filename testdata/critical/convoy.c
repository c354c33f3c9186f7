// Threads prepare at once, and then queue for one lock. The path goes from each holder to the next.
#include <pthread.h>
#include <semaphore.h>

#include "known.h"

enum { WORKERS = 4 };
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t all_done;
static int done;

ON_PATH(fill_table)
OFF_PATH(prepare)
ON_PATH(update_table)
ON_PATH(print_table)

void *worker(void *unused) {
    prepare(0, 40);
    pthread_mutex_lock(&lock);
    update_table(WORKERS + 1, 30);
    if (++done == WORKERS) sem_post(&all_done);
    pthread_mutex_unlock(&lock);
    arrive();
    return unused;
}

int main(void) {
    pthread_t threads[WORKERS];
    set_up_arrivals();
    sem_init(&all_done, 0, 0);
    pthread_mutex_lock(&lock);
    for (int index = 0; index < WORKERS; index++) pthread_create(&threads[index], 0, worker, 0);
    fill_table(WORKERS, 30);
    pthread_mutex_unlock(&lock);
    arrive();
    sem_wait(&all_done);
    print_table(2 * WORKERS + 1, 30);
    for (int index = 0; index < WORKERS; index++) pthread_join(threads[index], 0);
}
