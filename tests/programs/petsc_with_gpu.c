// With LIBRARY it stands for PETSc 3.16 on a GPU, and with PROGRAM for a solver. With both, PETSc is linked in.
// The solver prints how often PETSc has waited for the GPU, before it asks for a log and after.
#include <stdio.h>
#include <stdlib.h>

extern int waits;
int PetscInitialize(void), PetscLogDefaultBegin(void), PetscLogGpuTimeEnd(void);

#ifdef LIBRARY
int waits;
void *petsc_stageLog, *PetscLogPLB, *PetscLogPLE;

int PetscInitialize(void) {
    petsc_stageLog = calloc(1, 64);
    return getenv("PETSC_OPTIONS") != NULL;
}
int PetscLogEventRegister(void) { return 0; }
int PetscLogEventGetId(void) { return 0; }
int PetscLogDefaultBegin(void) { return !(PetscLogPLB = PetscLogPLE = &waits); }
int PetscLogGpuTimeEnd(void) {
    waits += PetscLogPLE != NULL;
    return 0;
}
#endif

#ifdef PROGRAM
int main(void) {
    if (PetscInitialize() || PetscLogGpuTimeEnd()) return 1;
    printf("%d ", waits);
    if (PetscLogDefaultBegin() || PetscLogGpuTimeEnd()) return 1;
    printf("%d\n", waits);
}
#endif
