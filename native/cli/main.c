#include <signal.h>

#include "native/cli/cli.h"

int main(int argc, char **argv) {
    signal(SIGXFSZ, SIG_IGN); /* a limit on the size of files is then an error like a full disk */
    return cli_main(argc, argv);
}
