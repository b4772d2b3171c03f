/* Stacks, and a switch between them that saves only what the x86-64 System V convention preserves. */
#include <sys/mman.h>

#include "tests/emulator/machine.h"

enum {
    STACK_BYTES = 256 * 1024,
    SAVED_REGISTERS = 6
};

__asm__(".pushsection .text\n"
        ".globl fiber_switch\n"
        ".hidden fiber_switch\n"
        ".type fiber_switch, @function\n"
        "fiber_switch:\n"
        "    push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "    mov %rsp, (%rdi)\n"
        "    mov %rsi, %rsp\n"
        "    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
        "    ret\n"
        ".popsection\n");

void *fiber_start(unsigned char **stack, unsigned colour, void (*body)(void)) {
    if (!*stack) {
        void *pages = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (pages == MAP_FAILED || mprotect(pages, PAGE_BYTES, PROT_NONE) != 0) {
            return NULL;
        }
        *stack = pages;
    }
    /* Stacks that all began at the same offset in a page would share a few cache sets. */
    uintptr_t *top = (uintptr_t *)(*stack + STACK_BYTES - colour % 64 * 448);
    top[-1] = 0; /* body's return address, which ends a backtrace */
    top[-2] = (uintptr_t)body;
    top[-3] = 0; /* the frame pointer */
    return top - 2 - SAVED_REGISTERS;
}
