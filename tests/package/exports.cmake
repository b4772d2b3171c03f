# LIBRARY must export the names in the file LIST and no others. A released name cannot be taken back.
execute_process(COMMAND ${NM} --dynamic --defined-only --format=posix ${LIBRARY}
    OUTPUT_VARIABLE table COMMAND_ERROR_IS_FATAL ANY)
string(REGEX REPLACE " [^\n]*\n" ";" exported "${table}")
list(REMOVE_ITEM exported "" _init _fini _edata _end __bss_start)
file(STRINGS ${LIST} listed)

set(added ${exported})
list(REMOVE_ITEM added ${listed})
set(lost ${listed})
list(REMOVE_ITEM lost ${exported})
if(added OR lost)
    message(FATAL_ERROR "${LIBRARY} differs from ${LIST}.\nNot listed: ${added}\nNot exported: ${lost}")
endif()
