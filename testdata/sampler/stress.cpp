// Forks, opens and closes a library, throws, allocates and starts threads, all at once.
#include <dlfcn.h>
#include <link.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <map>
#include <stdexcept>
#include <string>
#include <thread>

#include "spin.h"

#ifdef LIBRARY
extern "C" CALLED int add(int number) {
    static thread_local int total[1000];
    for (int &sum : total) sum += OPAQUE(number);
    return number + 1;
}
#else
static std::atomic<int> faults;

CALLED void forking() {
    for (int round = 0; round < 12; round++) {
        pid_t child = fork();
        if (child == 0) {
            if (round % 6 < 2) SPIN(10);
            if (round % 2) execl("/bin/sh", "sh", "-c", "exit 7", nullptr);
            _exit(7);
        }
        int status;
        faults += waitpid(child, &status, 0) != child || status != 7 << 8;
    }
}

CALLED void loading() {
    FOR_CPU_MS(100) {
        void *library = dlopen("./libstress.so", RTLD_NOW);
        faults += reinterpret_cast<int (*)(int)>(dlsym(library, "add"))(1) != 2;
        dl_iterate_phdr([](dl_phdr_info *, size_t, void *) { return 0; }, nullptr);
        dlclose(library);
    }
}

CALLED void fall(int depth) {
    std::string held(100, 'x');
    depth ? fall(depth - 1) : throw std::runtime_error(held);
}

CALLED void throwing() {
    FOR_CPU_MS(100) try {
        fall(10);
        faults++;
    } catch (const std::runtime_error &) {
    }
}

CALLED void allocating() {
    FOR_CPU_MS(100) {
        std::map<int, std::string> texts;
        for (int size = 0; size < 300; size++) texts[size].resize(size * size);
        faults += texts.size() != 300;
    }
}

CALLED void starting() {
    for (int round = 0; round < 100; round++) std::thread([] { SPIN(1); }).join();
}

int main() {
    std::thread threads[] = {std::thread(forking), std::thread(loading), std::thread(throwing),
                             std::thread(allocating), std::thread(starting)};
    for (auto &thread : threads) thread.join();
    std::printf("%d faults\n", faults.load());
}
#endif
