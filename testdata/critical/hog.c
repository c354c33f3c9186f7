// The function that takes the most CPU time is off the path: the run would be no shorter without it.
#include <pthread.h>

#include "known.h"

BUSY_OFF_PATH(checksum)
ON_PATH(fetch)
BUSY_ON_PATH(decode)

void *beside(void *unused) { return checksum(0, 120), unused; }
void *ahead(void *unused) { return fetch(2, 30), decode(0, 60), unused; }

int main(void) {
    pthread_t first, second;
    set_up_arrivals();
    pthread_create(&first, 0, beside, 0), pthread_create(&second, 0, ahead, 0);
    arrive();
    pthread_join(first, 0), pthread_join(second, 0);
}
