# A launcher may copy the parscope program to each node, away from its installation. So the program notes where that is,
# in a section that src/record/launch/installation.cpp reserves.
# Usage: cmake -DOBJCOPY=... -DPROGRAM=FILE -DHOME=PATH -P NoteHome.cmake
string(REPEAT "\n" 1024 padding)
string(SUBSTRING "${HOME}${padding}" 0 1023 note)
file(WRITE "${PROGRAM}.home" "${note}\n")
execute_process(COMMAND "${OBJCOPY}" --update-section ".parscope_home=${PROGRAM}.home" "${PROGRAM}")
file(REMOVE "${PROGRAM}.home")
