// Collectives and communicators on three ranks. A comment that starts with ranks is a call that they
// record, with the bytes sent and received. Arguments that mean nothing on a rank are invalid there.
#include <mpi.h>

#define WORLD MPI_COMM_WORLD
#define NONE MPI_DATATYPE_NULL
#define NOTHING MPI_IN_PLACE, 9, NONE

static int rank, in[64], out[64];
static const int counts[] = {1, 2, 3}, ones[] = {1, 1, 1}, places[] = {0, 8, 16};
static MPI_Request request;

static void start(void) {
    MPI_Init(0, 0); //012 Init
    MPI_Comm_rank(WORLD, &rank);
}

static void with_a_root(void) {
    MPI_Bcast(out, 2, MPI_INT, 1, WORLD);
    //1 Bcast Broadcast 8/0 root 1 c0
    //02 Bcast Broadcast 0/8 root 1 c0
    if (rank == 0) {
        MPI_Gather(NOTHING, in, 2, MPI_INT, 0, WORLD);                //0 Gather Gather 8/24 root 0 c0
        MPI_Gatherv(NOTHING, in, counts, places, MPI_INT, 0, WORLD);  //0 Gatherv Gatherv 4/24 root 0 c0
        MPI_Scatter(out, 1, MPI_INT, NOTHING, 0, WORLD);              //0 Scatter Scatter 12/4 root 0 c0
        MPI_Scatterv(out, counts, places, MPI_INT, NOTHING, 0, WORLD);
        //0 Scatterv Scatterv 24/4 root 0 c0
    } else {
        MPI_Gather(out, 2, MPI_INT, 0, 9, NONE, 0, WORLD); //12 Gather Gather 8/0 root 0 c0
        MPI_Gatherv(out, rank + 1, MPI_INT, 0, 0, 0, NONE, 0, WORLD);
        //1 Gatherv Gatherv 8/0 root 0 c0
        //2 Gatherv Gatherv 12/0 root 0 c0
        MPI_Scatter(0, 9, NONE, in, 1, MPI_INT, 0, WORLD); //12 Scatter Scatter 0/4 root 0 c0
        MPI_Scatterv(0, 0, 0, NONE, in, rank + 1, MPI_INT, 0, WORLD);
        //1 Scatterv Scatterv 0/8 root 0 c0
        //2 Scatterv Scatterv 0/12 root 0 c0
    }
    MPI_Reduce(out, in, 3, MPI_INT, MPI_SUM, 2, WORLD);
    //01 Reduce Reduce 12/0 root 2 c0
    //2 Reduce Reduce 12/12 root 2 c0
}

static void among_all(void) {
    MPI_Datatype types[] = {MPI_CHAR, MPI_SHORT, MPI_INT}, own = types[rank], owns[] = {own, own, own};
    int mine[] = {rank + 1, rank + 1, rank + 1};
    MPI_Barrier(WORLD);                                    //012 Barrier Barrier 0/0 c0
    MPI_Allgather(NOTHING, in, 2, MPI_INT, WORLD);         //012 Allgather Allgather 8/24 c0
    MPI_Alltoall(out, 1, MPI_INT, in, 1, MPI_INT, WORLD);  //012 Alltoall Alltoall 12/12 c0
    MPI_Alltoall(NOTHING, in, 2, MPI_INT, WORLD);          //012 Alltoall Alltoall 24/24 c0
    MPI_Allgatherv(out, rank + 1, MPI_INT, in, counts, places, MPI_INT, WORLD);
    //0 Allgatherv Allgatherv 4/24 c0
    //1 Allgatherv Allgatherv 8/24 c0
    //2 Allgatherv Allgatherv 12/24 c0
    MPI_Alltoallv(out, counts, places, MPI_INT, in, mine, places, MPI_INT, WORLD);
    //0 Alltoallv Alltoallv 24/12 c0
    //1 Alltoallv Alltoallv 24/24 c0
    //2 Alltoallv Alltoallv 24/36 c0
    MPI_Alltoallv(MPI_IN_PLACE, 0, 0, NONE, in, ones, places, MPI_INT, WORLD);
    //012 Alltoallv Alltoallv 12/12 c0
    MPI_Alltoallw(out, ones, places, types, in, ones, places, owns, WORLD);
    //0 Alltoallw Alltoallw 7/3 c0
    //1 Alltoallw Alltoallw 7/6 c0
    //2 Alltoallw Alltoallw 7/12 c0
    MPI_Allreduce(MPI_IN_PLACE, in, 4, MPI_INT, MPI_SUM, WORLD); //012 Allreduce Allreduce 16/16 c0
    MPI_Reduce_scatter(out, in, counts, MPI_INT, MPI_SUM, WORLD);
    //0 Reduce_scatter ReduceScatter 24/4 c0
    //1 Reduce_scatter ReduceScatter 24/8 c0
    //2 Reduce_scatter ReduceScatter 24/12 c0
    MPI_Reduce_scatter_block(out, in, 2, MPI_INT, MPI_SUM, WORLD);
    //012 Reduce_scatter_block ReduceScatterBlock 24/8 c0
    MPI_Scan(out, in, 1, MPI_INT, MPI_SUM, WORLD); //012 Scan Scan 4/4 c0
    MPI_Exscan(out, in, 1, MPI_INT, MPI_SUM, WORLD);
    //0 Exscan Exscan 4/0 c0
    //12 Exscan Exscan 4/4 c0
    MPI_Iallreduce(out, in, 1, MPI_INT, MPI_SUM, WORLD, &request); //012 Iallreduce Allreduce 4/4 c0 A
    MPI_Wait(&request, MPI_STATUS_IGNORE);                         //012 Wait ends A
}

static void between_two_groups(void) {
    MPI_Comm side, across, merged;
    MPI_Comm_split(WORLD, rank == 1, -rank, &side);              //012 Comm_split Create 0/0 c0
    MPI_Intercomm_create(side, 0, WORLD, rank == 1 ? 2 : 1, 5, &across);
    //012 Intercomm_create Create 0/0 c3
    MPI_Comm_set_name(across, "the 'bridge'"); //012 Comm_set_name
    if (rank == 1) {
        MPI_Send(out, 1, MPI_INT, 1, 0, across);             //1 Send 4 to 1 tag 0 c3
        MPI_Gather(out, 2, MPI_INT, 0, 9, NONE, 0, across);  //1 Gather Gather 8/0 root 0 c3
    } else if (rank == 2) {
        MPI_Gather(0, 9, NONE, in, 2, MPI_INT, MPI_ROOT, across); //2 Gather Gather 0/8 c3
    } else {
        MPI_Recv(in, 1, MPI_INT, 0, 0, across, MPI_STATUS_IGNORE); //0 Recv 4 from 0 tag 0 c3
        MPI_Gather(0, 9, NONE, 0, 9, NONE, MPI_PROC_NULL, across); //0 Gather Gather 0/0 c3
    }
    MPI_Allgather(out, 1, MPI_INT, in, 1, MPI_INT, across);
    //02 Allgather Allgather 4/4 c3
    //1 Allgather Allgather 4/8 c3
    MPI_Intercomm_merge(across, rank != 1, &merged); //012 Intercomm_merge Create 0/0 c3
    MPI_Comm_free(&merged);                          //012 Comm_free Free 0/0 c4
    MPI_Comm_idup(WORLD, &merged, &request);         //012 Comm_idup Create 0/0 c0 A
    MPI_Wait(&request, MPI_STATUS_IGNORE);           //012 Wait ends A
    MPI_Barrier(merged);                             //012 Barrier Barrier 0/0 c5
}

static void with_neighbours(void) {
    MPI_Comm ring, star, pair;
    int three = 3, yes = 1, others[] = {1, 2}, centre = 0;
    MPI_Cart_create(WORLD, 1, &three, &yes, 0, &ring); //012 Cart_create Create 0/0 c0
    MPI_Neighbor_allgather(out, 1, MPI_INT, in, 1, MPI_INT, ring);
    //012 Neighbor_allgather Neighbours 4/8 c6
    MPI_Ineighbor_alltoallv(out, ones, places, MPI_INT, in, ones, places, MPI_INT, ring, &request);
    //012 Ineighbor_alltoallv Neighbours 8/8 c6 A
    MPI_Wait(&request, MPI_STATUS_IGNORE); //012 Wait ends A
    MPI_Dist_graph_create_adjacent(WORLD, rank > 0, &centre, ones, rank ? 0 : 2, others, ones,
                                   MPI_INFO_NULL, 0, &star);
    //012 Dist_graph_create_adjacent Create 0/0 c0
    MPI_Neighbor_alltoall(out, 3, MPI_INT, in, 3, MPI_INT, star);
    //0 Neighbor_alltoall Neighbours 24/0 c7
    //12 Neighbor_alltoall Neighbours 0/12 c7
    MPI_Graph_create(WORLD, 2, others, (int[]){1, 0}, 0, &pair); //012 Graph_create Create 0/0 c0
    if (rank < 2) MPI_Neighbor_allgatherv(out, 1, MPI_INT, in, counts, places, MPI_INT, pair);
    //01 Neighbor_allgatherv Neighbours 4/4 c8
}

int main(void) {
    start();
    with_a_root();
    among_all();
    between_two_groups();
    with_neighbours();
    return MPI_Finalize(); //012 Finalize
}
//02 c2 of c0: [2, 0]
//1 c2 of c0: [1]
//02 c3: [2, 0] and [1] the 'bridge'
//1 c3: [1] and [2, 0] the 'bridge'
//012 c4 of c3: [1, 2, 0]
//012 c5 of c0: [0, 1, 2]
//012 c6 of c0: [0, 1, 2]
//012 c7 of c0: [0, 1, 2]
//01 c8 of c0: [0, 1]
