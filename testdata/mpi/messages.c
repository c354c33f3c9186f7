// Point-to-point calls on two ranks. A comment that starts with ranks is a call that they record.
#include <assert.h>
#include <mpi.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

static int rank, other, in[64], out[64], flag, which, count;
static MPI_Request requests[2];
static MPI_Status status;

static void start(void) {
    MPI_Init(0, 0); //01 Init
    MPI_Comm_rank(WORLD, &rank);
    other = 1 - rank;
}

static void blocking(void) {
    static char room[1024];
    MPI_Datatype strided;
    MPI_Type_vector(3, 2, 4, MPI_INT, &strided);
    MPI_Type_commit(&strided); //01 Type_commit
    if (rank == 0) {
        MPI_Send(out, 3, MPI_INT, 1, 7, WORLD);  //0 Send 12 to 1 tag 7 c0
        MPI_Ssend(out, 2, strided, 1, 8, WORLD); //0 Ssend 48 to 1 tag 8 c0
        MPI_Buffer_attach(room, sizeof room);
        MPI_Bsend(out, 0, MPI_INT, 1, 9, WORLD); //0 Bsend 0 to 1 tag 9 c0
        void *detached;
        MPI_Buffer_detach(&detached, &count); //0 Buffer_detach
    } else {
        MPI_Recv(in, 64, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, IGNORE);
        //1 Recv 12 from 0 tag 7 c0
        MPI_Probe(0, 8, WORLD, IGNORE);                  //1 Probe
        MPI_Recv(in, 64, MPI_INT, 0, 8, WORLD, &status); //1 Recv 48 from 0 tag 8 c0
        MPI_Get_count(&status, MPI_INT, &count);
        assert(count == 12 && status.MPI_SOURCE == 0 && status.MPI_TAG == 8);
        MPI_Recv(in, 1, MPI_INT, 0, 9, WORLD, IGNORE); //1 Recv 0 from 0 tag 9 c0
    }
    MPI_Sendrecv(out, 1 + rank, MPI_DOUBLE, other, rank, in, 8, MPI_DOUBLE, other, other, WORLD, IGNORE);
    //0 Sendrecv 8 to 1 tag 0 c0, 16 from 1 tag 1 c0
    //1 Sendrecv 16 to 0 tag 1 c0, 8 from 0 tag 0 c0
    MPI_Sendrecv_replace(in, 2, MPI_DOUBLE_INT, 0, 2, 0, 2, MPI_COMM_SELF, &status);
    //01 Sendrecv_replace 24 to 0 tag 2 c1, 24 from 0 tag 2 c1
}

static void with_nobody(void) {
    MPI_Message message;
    MPI_Send(out, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD);               //01 Send
    MPI_Recv(in, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, IGNORE);        //01 Recv
    MPI_Isend(out, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, requests);    //01 Isend
    MPI_Irecv(in, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, requests + 1); //01 Irecv
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);                    //01 Waitall
    MPI_Mprobe(MPI_PROC_NULL, 0, WORLD, &message, IGNORE);            //01 Mprobe
    MPI_Mrecv(in, 1, MPI_INT, &message, IGNORE);                      //01 Mrecv
    MPI_Waitany(2, requests, &which, IGNORE);                         //01 Waitany
    MPI_Testany(2, requests, &which, &flag, IGNORE);
    MPI_Test(requests, &flag, IGNORE);
}

// A message to itself, of which only the receive is left to complete.
static void post(int tag) {
    MPI_Irecv(in, 64, MPI_INT, MPI_ANY_SOURCE, tag, MPI_COMM_SELF, requests + 1);
    MPI_Send(out, tag, MPI_INT, 0, tag, MPI_COMM_SELF);
}

static void completions(void) {
    int indices[2];
    MPI_Status statuses[2];
    MPI_Irecv(in, 64, MPI_INT, other, MPI_ANY_TAG, WORLD, requests); //01 Irecv posts A
    MPI_Issend(out, 5, MPI_INT, other, 3, WORLD, requests + 1);
    //0 Issend 20 to 1 tag 3 c0 B
    //1 Issend 20 to 0 tag 3 c0 B
    MPI_Waitall(2, requests, statuses);
    //0 Waitall 20 from 1 tag 3 c0 A, ends B
    //1 Waitall 20 from 0 tag 3 c0 A, ends B
    assert(statuses[0].MPI_SOURCE == other);

    post(1);                        //01 Irecv posts A
                                    //01 Send 4 to 0 tag 1 c1
    MPI_Wait(requests + 1, IGNORE); //01 Wait 4 from 0 tag 1 c1 A
    post(2);                                  //01 Irecv posts A
                                              //01 Send 8 to 0 tag 2 c1
    MPI_Waitany(2, requests, &which, IGNORE); //01 Waitany 8 from 0 tag 2 c1 A
    post(3); //01 Irecv posts A
             //01 Send 12 to 0 tag 3 c1
    MPI_Waitsome(2, requests, &count, indices, MPI_STATUSES_IGNORE);
    //01 Waitsome 12 from 0 tag 3 c1 A
    post(4); //01 Irecv posts A
             //01 Send 16 to 0 tag 4 c1
    do MPI_Test(requests + 1, &flag, IGNORE); while (!flag);
    //01 Test 16 from 0 tag 4 c1 A
    post(5); //01 Irecv posts A
             //01 Send 20 to 0 tag 5 c1
    do MPI_Testany(2, requests, &which, &flag, &status); while (!flag);
    //01 Testany 20 from 0 tag 5 c1 A
    post(6); //01 Irecv posts A
             //01 Send 24 to 0 tag 6 c1
    do MPI_Testsome(2, requests, &count, indices, statuses); while (!count);
    //01 Testsome 24 from 0 tag 6 c1 A
    post(7); //01 Irecv posts A
             //01 Send 28 to 0 tag 7 c1
    do MPI_Request_get_status(requests[1], &flag, &status); while (!flag);
    //01 Request_get_status
    MPI_Testall(2, requests, &flag, MPI_STATUSES_IGNORE); //01 Testall 28 from 0 tag 7 c1 A
}

static void persistent(void) {
    MPI_Recv_init(in, 64, MPI_INT, 0, 4, MPI_COMM_SELF, requests);       //01 Recv_init
    MPI_Ssend_init(out, 6, MPI_INT, 0, 4, MPI_COMM_SELF, requests + 1); //01 Ssend_init
    MPI_Startall(2, requests);                     //01 Startall posts A, 24 to 0 tag 4 c1 B
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE); //01 Waitall 24 from 0 tag 4 c1 A, ends B
    MPI_Wait(requests, IGNORE);                    //01 Wait
    MPI_Start(requests + 1);                       //01 Start 24 to 0 tag 4 c1 A
    MPI_Start(requests);                           //01 Start posts B
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE); //01 Waitall 24 from 0 tag 4 c1 B, ends A
    MPI_Request_free(requests);                    //01 Request_free
    MPI_Request_free(requests + 1);                //01 Request_free
}

static void given_up(void) {
    MPI_Irecv(in, 1, MPI_INT, other, 99, WORLD, requests);      //01 Irecv posts A
    MPI_Cancel(requests);                                       //01 Cancel
    MPI_Wait(requests, IGNORE);                                 //01 Wait cancels A
    MPI_Issend(out, 1, MPI_INT, 0, 5, MPI_COMM_SELF, requests); //01 Issend 4 to 0 tag 5 c1 A
    MPI_Request_free(requests);                                 //01 Request_free ends A
    MPI_Recv(in, 1, MPI_INT, 0, 5, MPI_COMM_SELF, IGNORE);      //01 Recv 4 from 0 tag 5 c1
}

static void matched_probes(void) {
    MPI_Message first, second;
    if (rank == 0) {
        MPI_Send(out, 1, MPI_INT, 1, 6, WORLD); //0 Send 4 to 1 tag 6 c0
        MPI_Send(out, 2, MPI_INT, 1, 6, WORLD); //0 Send 8 to 1 tag 6 c0
        return;
    }
    do MPI_Iprobe(0, 6, WORLD, &flag, IGNORE); while (!flag);           //1 Iprobe
    MPI_Mprobe(MPI_ANY_SOURCE, 6, WORLD, &first, IGNORE);               //1 Mprobe posts A
    do MPI_Improbe(0, 6, WORLD, &flag, &second, IGNORE); while (!flag); //1 Improbe posts B
    MPI_Mrecv(in, 64, MPI_INT, &second, IGNORE);                        //1 Mrecv 8 from 0 tag 6 c0 B
    MPI_Imrecv(in, 64, MPI_INT, &first, requests);                      //1 Imrecv
    MPI_Wait(requests, IGNORE);                                         //1 Wait 4 from 0 tag 6 c0 A
}

// The world's handler stays fatal, and would end the job if MPI were asked about the bad type.
static void refused(void) {
    MPI_Comm copy;
    MPI_Comm_dup(WORLD, &copy); //01 Comm_dup Create 0/0 c0
    MPI_Comm_set_errhandler(copy, MPI_ERRORS_RETURN);
    assert(MPI_Send(out, 1, MPI_DATATYPE_NULL, other, 0, copy));      //01 Send fails
    assert(MPI_Isend(out, 1, MPI_INT, 2, 0, copy, requests));         //01 Isend fails
    assert(MPI_Bcast(out, 1, MPI_DATATYPE_NULL, 0, copy));            //01 Bcast fails
    assert(MPI_Iprobe(2, 0, copy, &flag, IGNORE));                    //01 Iprobe fails
}

int main(void) {
    start();
    blocking();
    with_nobody();
    completions();
    persistent();
    given_up();
    matched_probes();
    refused();
    return MPI_Finalize(); //01 Finalize
}
//01 c2 of c0: [0, 1]
