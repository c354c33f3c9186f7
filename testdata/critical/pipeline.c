// Three stages. The path is the first item's way in, the slow stage, and the last item's way out.
#include <pthread.h>
#include <semaphore.h>

#include "known.h"

enum { ITEMS = 4 };
static sem_t loaded, transformed;

ON_PATH(load_first)
OFF_PATH(load)
ON_PATH(transform)
OFF_PATH(store)
ON_PATH(store_last)

void *loader(void *unused) {
    load_first(2, 30), sem_post(&loaded);
    for (int item = 1; item < ITEMS; item++) load(0, 10), sem_post(&loaded);
    arrive();
    return unused;
}

void *transformer(void *unused) {
    arrive();
    for (int item = 0; item < ITEMS; item++) {
        sem_wait(&loaded);
        transform(2 + ITEMS + item, 30);
        sem_post(&transformed);
    }
    arrive();
    return unused;
}

int main(void) {
    pthread_t first, second;
    set_up_arrivals();
    sem_init(&loaded, 0, 0), sem_init(&transformed, 0, 0);
    pthread_create(&first, 0, loader, 0), pthread_create(&second, 0, transformer, 0);
    arrive();
    for (int item = 1; item < ITEMS; item++) sem_wait(&transformed), store(0, 10);
    sem_wait(&transformed);
    store_last(2 + 2 * ITEMS, 30);
    pthread_join(first, 0), pthread_join(second, 0);
}
