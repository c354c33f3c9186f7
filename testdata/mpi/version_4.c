// What MPI 4 added, on two ranks. A comment that starts with ranks is a call that they record.
#include <mpi.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

int main(void) {
    int rank, in[16], out[16] = {0};
    MPI_Request request;
    MPI_Init(0, 0); //01 Init
    MPI_Comm_rank(WORLD, &rank);
    if (rank == 0) MPI_Send_c(out, 3, MPI_INT, 1, 2, WORLD);       //0 Send_c 12 to 1 tag 2 c0
    if (rank == 1) MPI_Recv_c(in, 16, MPI_INT, 0, 2, WORLD, IGNORE); //1 Recv_c 12 from 0 tag 2 c0
    MPI_Allgatherv_c(out, rank + 1, MPI_INT, in, (MPI_Count[]){1, 2}, (MPI_Aint[]){0, 4}, MPI_INT, WORLD);
    //0 Allgatherv_c Allgatherv 4/12 c0
    //1 Allgatherv_c Allgatherv 8/12 c0

    MPI_Allreduce_init(out, in, 2, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, &request);
    //01 Allreduce_init
    MPI_Start(&request);        //01 Start Allreduce 8/8 c0 A
    MPI_Wait(&request, IGNORE); //01 Wait ends A
    MPI_Start(&request);        //01 Start Allreduce 8/8 c0 A
    MPI_Wait(&request, IGNORE); //01 Wait ends A
    MPI_Request_free(&request); //01 Request_free

    MPI_Isendrecv(out, 4, MPI_INT, 1 - rank, 6, in, 4, MPI_INT, 1 - rank, 6, WORLD, &request);
    //0 Isendrecv 16 to 1 tag 6 c0, posts A
    //1 Isendrecv 16 to 0 tag 6 c0, posts A
    MPI_Wait(&request, IGNORE);
    //0 Wait 16 from 1 tag 6 c0 A
    //1 Wait 16 from 0 tag 6 c0 A
    return MPI_Finalize(); //01 Finalize
}
