# Calls MPICH, whose path is the argument, as MPI.jl does. Rank 1 has three times the work. Each rank prints what it
# sees of the variable that makes Julia register its code.
const library = ARGS[1]
const world, double, sum_op = Cint(0x44000000), Cint(0x4c00080b), Cint(0x58000003)

@noinline function relax!(n)
    total = 0.0
    for i in 1:n
        total += sqrt(i + total * 1e-9)
    end
    total
end

function main()
    ccall((:MPI_Init, library), Cint, (Ptr{Cvoid}, Ptr{Cvoid}), C_NULL, C_NULL)
    rank, result = Ref{Cint}(0), Ref(0.0)
    ccall((:MPI_Comm_rank, library), Cint, (Cint, Ref{Cint}), world, rank)
    for step in 1:20
        part = Ref(relax!(rank[] == 1 ? 6_000_000 : 2_000_000))
        ccall((:MPI_Allreduce, library), Cint, (Ref{Float64}, Ref{Float64}, Cint, Cint, Cint, Cint),
              part, result, 1, double, sum_op, world)
    end
    print("$(get(ENV, "ENABLE_GDBLISTENER", "unset")) $(any(startswith("ENABLE_GDB"), keys(ENV)))\n")
    ccall((:MPI_Finalize, library), Cint, ())
end
main()
