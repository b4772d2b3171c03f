/* A file of its own, so that the linker leaves it out of a tool that has its own main. */
#include "tests/support/check.h"

int main(int argc, char **argv) {
    return check_run(argc, argv);
}
