// One-sided calls and files on two ranks. A comment that starts with ranks is a call that they record.
#include <mpi.h>

#define IGNORE MPI_STATUS_IGNORE

int main(void) {
    int rank, in[16], out[16] = {0}, *memory;
    MPI_Comm copy;
    MPI_Win window;
    MPI_File file;
    MPI_Request request;
    MPI_Init(0, 0);                      //01 Init
    MPI_Comm_dup(MPI_COMM_WORLD, &copy); //01 Comm_dup Create 0/0 c0
    MPI_Comm_rank(copy, &rank);

    MPI_Win_allocate(256, 4, MPI_INFO_NULL, copy, &memory, &window); //01 Win_allocate Create 0/0 c2
    MPI_Win_fence(0, window);                                        //01 Win_fence
    if (rank == 0) {
        MPI_Put(out, 2, MPI_INT, 1, 0, 2, MPI_INT, window);                 //0 Put Put 8 at 1 c2
        MPI_Put(out, 2, MPI_INT, MPI_PROC_NULL, 0, 2, MPI_INT, window);     //0 Put
        MPI_Get(in, 3, MPI_INT, 1, 4, 3, MPI_INT, window);                  //0 Get Get 12 at 1 c2
        MPI_Accumulate(out, 4, MPI_INT, 1, 8, 4, MPI_INT, MPI_SUM, window);
        //0 Accumulate Accumulate 16 at 1 c2
    }
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window); //01 Win_fence
    if (rank == 1) {
        MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);                //1 Win_lock
        MPI_Fetch_and_op(out, in, MPI_INT, 0, 0, MPI_SUM, window);  //1 Fetch_and_op Fetch 4 at 0 c2
        MPI_Compare_and_swap(out, out + 1, in + 1, MPI_INT, 0, 1, window);
        //1 Compare_and_swap Fetch 4 at 0 c2
        MPI_Rget_accumulate(0, 0, MPI_INT, in + 2, 5, MPI_INT, 0, 2, 5, MPI_INT, MPI_NO_OP, window, &request);
        //1 Rget_accumulate Fetch 20 at 0 c2
        MPI_Wait(&request, IGNORE); //1 Wait
        MPI_Win_unlock(0, window);  //1 Win_unlock
    }
    MPI_Win_free(&window); //01 Win_free Free 0/0 c2

    MPI_File_open(copy, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    //01 File_open Create 0/0 c2
    MPI_File_write_at_all(file, 16 * rank, out, 4, MPI_INT, IGNORE); //01 File_write_at_all writes 16
    MPI_File_iwrite_at(file, 32 + 8 * rank, out, 2, MPI_INT, &request);     //01 File_iwrite_at
    MPI_Wait(&request, IGNORE);                                             //01 Wait writes 8
    MPI_File_sync(file);                                                    //01 File_sync
    MPI_Barrier(copy);                                                      //01 Barrier Barrier 0/0 c2
    MPI_File_read(file, in, 16, MPI_INT, IGNORE);                           //01 File_read reads 48
    MPI_File_read_at_all_begin(file, 0, in, 3, MPI_INT);                    //01 File_read_at_all_begin
    MPI_File_read_at_all_end(file, in, IGNORE); //01 File_read_at_all_end reads 12
    MPI_File_close(&file);                      //01 File_close Free 0/0 c2
    return MPI_Finalize();                      //01 Finalize
}
//01 c2 of c0: [0, 1]
