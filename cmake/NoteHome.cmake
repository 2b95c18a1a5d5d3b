# A launcher may copy the parscope program to each node, away from its installation. So the program notes where that is,
# in a section that src/record/launch/installation.cpp reserves.
# Usage: cmake -DOBJCOPY=... -DPROGRAM=FILE -DHOME=PATH -P NoteHome.cmake
string(SUBSTRING "${HOME}" 0 1022 note)
file(WRITE "${PROGRAM}.home" "${note}\n")
# The rest is zeros, which CMake cannot write. conda shortens the path by moving all that comes before the next zero.
execute_process(COMMAND truncate -s 1024 "${PROGRAM}.home" COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND "${OBJCOPY}" --update-section ".parscope_home=${PROGRAM}.home" "${PROGRAM}")
file(REMOVE "${PROGRAM}.home")
