# The main library needs none of the libraries of fields, and neither needs one of NVIDIA's to start.
function(check_needs file forbidden)
    execute_process(COMMAND ${OBJDUMP} -p ${file} OUTPUT_VARIABLE headers COMMAND_ERROR_IS_FATAL ANY)
    string(REGEX MATCHALL "NEEDED +[^\n]+" needs "${headers}")
    if(NOT needs MATCHES "libc\\.so" OR needs MATCHES "${forbidden}")
        message(FATAL_ERROR "${file} has: ${needs}")
    endif()
endfunction()

check_needs(${MAIN} "libcu|libnv|fftw|lapack|blas|fields")
check_needs(${FIELDS} "libcu|libnv")
