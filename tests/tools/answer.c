/*
 * The native twin of the WebAssembly module. Standard input has a question a line, in fields that tabs part:
 * the request, then a set of kinds and a path for each document. Each answer or error ends with a zero byte.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/report/report.h"

enum {
    MAX_DOCUMENTS = 8
};

static as_text read_all(FILE *file) {
    as_text text = {0};
    char chunk[1 << 14];
    as_text_append(&text, "", 0);
    while (!feof(file) && !ferror(file)) {
        as_text_append(&text, chunk, fread(chunk, 1, sizeof chunk, file));
    }
    return text;
}

static as_status open_path(const char *path, uint32_t kinds, as_document **out, as_error *error) {
    FILE *file = path ? fopen(path, "rb") : NULL;
    if (!file) {
        return as_fail(error, AS_IO_ERROR, path, "cannot open the file");
    }
    as_text data = read_all(file);
    fclose(file);
    as_status status = as_document_open(data.data, data.bytes, path, kinds, out, error);
    as_text_release(&data);
    return status;
}

static void answer(char *line) {
    as_document *documents[MAX_DOCUMENTS] = {0};
    int32_t count = 0;
    as_text text = {0};
    as_error error;
    as_status status = AS_OK;
    const char *request = strtok(line, "\t");
    for (const char *kinds; status == AS_OK && count < MAX_DOCUMENTS && (kinds = strtok(NULL, "\t"));) {
        status =
            open_path(strtok(NULL, "\t"), (uint32_t)strtoul(kinds, NULL, 10), &documents[count++], &error);
    }
    if (status != AS_OK || as_report(request, strlen(request), documents, count, &text, &error) != AS_OK) {
        as_report_error(&error, &text);
    }
    fwrite(text.data, 1, text.bytes + 1, stdout);
    as_text_release(&text);
    while (count > 0) {
        as_document_close(documents[--count]);
    }
}

int main(void) {
    as_text input = read_all(stdin);
    for (char *line = input.data, *end; (end = strchr(line, '\n')); line = end + 1) {
        *end = '\0';
        answer(line);
    }
    as_text_release(&input);
    return 0;
}
