// The waits of a fortified build go by other names. They are recorded, and keep all their arguments.
//@ build: gcc -O2 -D_FORTIFY_SOURCE=2
//@ build: gcc -O2 -D_FORTIFY_SOURCE=2 -DSAMPLED
//@ env: ROCPROFSYS_CRITICAL_TRACE=1
//@ [-DSAMPLED] env: ROCPROFSYS_USE_SAMPLING=1
//@ calls: time_out > __poll_chk = 1
//@ calls: time_out > __ppoll_chk = 1
//@ calls: time_out > __read_chk = 1
//@ calls: time_out > __recv_chk = 1
//@ calls: time_out > __recvfrom_chk = 1
//@ stdout: ^all as expected$
#define _GNU_SOURCE
#include <assert.h>
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#define KEPT __attribute__((noipa)) static

// The compiler must not know `one`, or it would leave the checks out.
KEPT void time_out(int socket, size_t one) {
    struct pollfd input[] = {{socket, POLLIN}};
    char bytes[8];
    assert(poll(input, one, 2) == 0);
    assert(ppoll(input, one, &(struct timespec){0, 2000000}, 0) == 0);
    assert(read(socket, bytes, one) == -1 && errno == EAGAIN);
    assert(recv(socket, bytes, one, 0) == -1 && errno == EAGAIN);
    assert(recvfrom(socket, bytes, one, 0, 0, 0) == -1 && errno == EAGAIN);
}

// The place of `length` is the seventh argument, and so on the stack. The sender has no address.
KEPT void receive(int socket, size_t one) {
    struct sockaddr sender;
    socklen_t length = sizeof sender;
    char bytes[8];
    assert(recvfrom(socket, bytes, one, 0, &sender, &length) == 1 && *bytes == 'x' && length == 0);
}

int main(void) {
    struct timeval limit = {0, 20000};
    int ends[2];
    assert(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) == 0);
    assert(setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) == 0);
    time_out(ends[0], 1);
    assert(write(ends[1], "x", 1) == 1);
    receive(ends[0], 1);
    puts("all as expected");
}
