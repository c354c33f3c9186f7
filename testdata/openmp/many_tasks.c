// 1,100 different task constructs, each of which runs twice.
#include <stdio.h>

#define TEN(what) what what what what what what what what what what
#define TASK _Pragma("omp task shared(total)") total++;

int main(void) {
    int total = 0;
    for (int turn = 0; turn < 2; turn++) {
        TEN(TEN(TEN(TASK) TASK))
    }
    printf("%d\n", total);
}
