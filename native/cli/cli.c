/* Choosing the command, and reporting how it ended. */
#include "native/cli/cli.h"

#include <stdio.h>
#include <string.h>

#include "core/trace/trace.h"
#include "native/runtime/trial/lab.h"

enum {
    EXIT_REFUSED = 1,
    EXIT_MISUSED = 2
};

static const cli_command *const commands[] = {&cli_demo, &cli_info, &cli_check, &cli_tune,
                                              &cli_save, &cli_run,  &cli_bench, &cli_devices};

static void print_commands(FILE *file) {
    fprintf(file,
            "anyshape runs convolutions, and networks of them, on sizes that change with every call.\n\n"
            "usage: anyshape COMMAND [OPTIONS] [--json]\n\n");
    for (size_t i = 0; i < AS_COUNT(commands); i++) {
        fprintf(file, "  %-8s %s\n", commands[i]->name, commands[i]->summary);
    }
    fprintf(file, "\n`anyshape COMMAND --help` gives the options and an example.\n");
}

static void print_help(const cli_command *command) {
    if (command) {
        fputs(command->help, stdout);
    } else {
        print_commands(stdout);
    }
}

static const cli_command *find_command(const char *name) {
    for (size_t i = 0; i < AS_COUNT(commands); i++) {
        if (strcmp(name, commands[i]->name) == 0) {
            return commands[i];
        }
    }
    return NULL;
}

static bool has_word(int argc, char **argv, const char *word) {
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], word) == 0) {
            return true;
        }
    }
    return false;
}

as_status cli_answer(cli *context, as_error *error) {
    if (context->answer.failed) {
        return as_fail_memory(error);
    }
    context->answered = true;
    fwrite(context->answer.data, 1, context->answer.bytes, stdout);
    return AS_OK;
}

static void report_failure(cli *context, const as_error *error) {
    if (context->json && !context->answered) {
        as_text_release(&context->answer);
        context->writer = (as_json_writer){.text = &context->answer};
        as_json_open_object(&context->writer, NULL, AS_JSON_INLINE);
        as_json_put_error(&context->writer, "error", error);
        as_json_close(&context->writer);
        cli_answer(context, NULL);
    }
    fprintf(stderr, "anyshape: ");
    if (*error->path && !strstr(error->message, error->path)) {
        fprintf(stderr, "%s: ", error->path);
    }
    if (error->line > 0) {
        fprintf(stderr, "line %u: ", error->line);
    }
    fprintf(stderr, "%s\n", error->message);
    if (context->misused) {
        fprintf(stderr, "See `anyshape %s%s--help`.\n", context->command ? context->command->name : "",
                context->command ? " " : "");
    }
}

static void release(cli *context) {
    as_session_destroy(context->session);
    as_lab_destroy(context->lab);
    as_trace_free(context->trace);
    as_plan_destroy(context->plan);
    as_plan_destroy(context->saved_plan);
    as_network_destroy(context->network);
    as_device_close(context->device);
    as_text_release(&context->answer);
    as_arena_release(&context->arena);
}

static as_status run(cli *context, int argc, char **argv, as_error *error) {
    bool is_help = strcmp(argv[1], "help") == 0;
    context->command = find_command(argv[is_help && argc > 2 ? 2 : 1]);
    if (is_help || has_word(argc, argv, "--help") || has_word(argc, argv, "-h")) {
        print_help(context->command);
        return AS_OK;
    }
    if (strcmp(argv[1], "--version") == 0) {
        printf("anyshape %s\n", as_version());
        return AS_OK;
    }
    if (!context->command) {
        return cli_misuse(context, error, argv[1], "there is no command \"%s\"", argv[1]);
    }
    AS_TRY(cli_parse_options(context, argc - 1, argv + 1, error));
    AS_TRY(context->command->run(context, error));
    if (fflush(stdout) != 0 || ferror(stdout)) {
        context->answered = true;
        return as_fail(error, AS_IO_ERROR, "", "cannot write to standard output");
    }
    return AS_OK;
}

int cli_main(int argc, char **argv) {
    if (argc < 2) {
        print_commands(stderr);
        return EXIT_MISUSED;
    }
    cli context = {.json = has_word(argc, argv, "--json")};
    context.writer.text = &context.answer;
    as_error error;
    as_status status = run(&context, argc, argv, &error);
    if (status != AS_OK) {
        report_failure(&context, &error);
    }
    release(&context);
    return status == AS_OK ? 0 : context.misused ? EXIT_MISUSED : EXIT_REFUSED;
}
