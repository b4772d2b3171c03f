# anyshape_embed(TARGET SYMBOL files...) adds `const as_embedded SYMBOL[]` to the target.
# See native/system/embedded.h. The build runs this same file as a script to write the table.
if(NOT CMAKE_SCRIPT_MODE_FILE)
    function(anyshape_embed target symbol)
        set(output ${CMAKE_CURRENT_BINARY_DIR}/${symbol}.c)
        set(files)
        foreach(file IN LISTS ARGN)
            cmake_path(ABSOLUTE_PATH file)
            list(APPEND files ${file})
        endforeach()
        add_custom_command(OUTPUT ${output}
            COMMAND ${CMAKE_COMMAND} -DOUTPUT=${output} -DSYMBOL=${symbol} "-DFILES=${files}"
                -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
            DEPENDS ${files} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
            COMMENT "Embedding ${symbol}"
            VERBATIM)
        target_sources(${target} PRIVATE ${output})
    endfunction()
    return()
endif()

set(rows "")
set(names)
foreach(file IN LISTS FILES)
    get_filename_component(name ${file} NAME)
    list(FIND names ${name} earlier)
    if(earlier GREATER -1)
        message(FATAL_ERROR "Two embedded files are named ${name}")
    endif()
    list(APPEND names ${name})
    file(READ ${file} text)
    string(REPLACE "\\" "\\\\" text "${text}")
    string(REPLACE "\"" "\\\"" text "${text}")
    string(REPLACE "?" "\\?" text "${text}")
    string(REPLACE "\r" "" text "${text}")
    string(REPLACE "\n" "\\n\"\n\"" text "${text}")
    string(APPEND rows "{\"${name}\",\n\"${text}\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"native/system/embedded.h\"\nconst as_embedded ${SYMBOL}[] = {\n${rows}{0, 0}};\n")
