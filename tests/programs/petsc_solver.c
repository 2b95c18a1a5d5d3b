// Solves with PETSc in two stages, of which it leaves the second pushed. It declares what it uses, so that it needs
// no header and links with any release. COMM is MPI_Comm.
#include <stdio.h>

typedef void* Object;
extern COMM PETSC_COMM_WORLD;
int PetscInitialize(int*, char***, const char*, const char*), PetscFinalize(void), PetscLogIsActive(int*),
    PetscLogStageRegister(const char*, int*), PetscLogStagePush(int), PetscLogStagePop(void),
    PetscLogEventRegister(const char*, int, int*), PetscPrintf(COMM, const char*, ...),
    MatCreateAIJ(COMM, int, int, int, int, int, int*, int, int*, Object*), MatGetOwnershipRange(Object, int*, int*),
    MatSetValues(Object, int, int*, int, int*, double*, int), MatAssemblyBegin(Object, int),
    MatAssemblyEnd(Object, int), MatCreateVecs(Object, Object*, Object*), VecSet(Object, double),
    KSPCreate(COMM, Object*), KSPSetOperators(Object, Object, Object), KSPSetFromOptions(Object),
    KSPSolve(Object, Object, Object), KSPGetIterationNumber(Object, int*);
void petsclogeventbegin_(int*, int*), petsclogeventend_(int*, int*);

#ifdef OLD
extern void* PetscLogPLB;  // which gives the program a copy of it, as the macros do
void* volatile pointer_in_use;
#endif

int main(int argc, char** argv) {
    enum { size = 400, decide = -1, insert = 1 };
    int assembly, solution, row_event, error, first, end, iterations, is_logging = 0;
    Object matrix, x, b, solver;
    PetscInitialize(&argc, &argv, NULL, NULL);
#ifdef OLD
    pointer_in_use = PetscLogPLB;
#endif
    PetscLogStageRegister("Assembly", &assembly);
    PetscLogStageRegister("Solution", &solution);
    PetscLogEventRegister("FillRow", 0, &row_event);

    PetscLogStagePush(assembly);
    MatCreateAIJ(PETSC_COMM_WORLD, decide, decide, size, size, 3, NULL, 2, NULL, &matrix);
    MatGetOwnershipRange(matrix, &first, &end);
    for (int row = first; row < end; row++) {
        petsclogeventbegin_(&row_event, &error);
        MatSetValues(matrix, 1, &row, row == size - 1 ? 2 : 3, (int[]){row - 1, row, row + 1}, (double[]){-1, 2.1, -1},
                     insert);
        petsclogeventend_(&row_event, &error);
    }
    MatAssemblyBegin(matrix, 0);
    MatAssemblyEnd(matrix, 0);
    PetscLogStagePop();

    PetscLogIsActive(&is_logging);
    PetscLogStagePush(solution);
    MatCreateVecs(matrix, &x, &b);
    VecSet(b, 1);
    KSPCreate(PETSC_COMM_WORLD, &solver);
    KSPSetOperators(solver, matrix, matrix);
    KSPSetFromOptions(solver);
    for (int i = 0; i < 3; i++) KSPSolve(solver, b, x);
    KSPGetIterationNumber(solver, &iterations);
    PetscPrintf(PETSC_COMM_WORLD, "%d iterations, logging %d\n", iterations, is_logging);
    return PetscFinalize();
}
