// Two ranks that never call MPI_Init. A comment that starts with ranks is a call that they record.
// The number of an unknown communicator is 4194303.
#include <mpi.h>

int main(void) {
    int number = 0;
    MPI_Session session;
    MPI_Group group;
    MPI_Comm all;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session); //01 Session_init
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &all);
    //01 Comm_create_from_group Create 0/0 c4194303
    MPI_Bcast(&number, 1, MPI_INT, 0, all);
    //0 Bcast Broadcast 4/0 root 0 c4194303
    //1 Bcast Broadcast 0/4 root 0 c4194303
    MPI_Comm_free(&all); //01 Comm_free Free 0/0 c4194303
    MPI_Group_free(&group);
    return MPI_Session_finalize(&session); //01 Session_finalize
}
