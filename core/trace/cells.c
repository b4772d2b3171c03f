#include "core/trace/cells.h"

#include <string.h>

#include "core/base/integer.h"

static bool is_space(char c) {
    return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

/* Spreadsheets keep the no-break spaces of text that was pasted into them. */
static bool is_no_break_space(const char *at) {
    return at[0] == '\xC2' && at[1] == '\xA0';
}

as_span as_span_of(const char *text) {
    return (as_span){text, text + strlen(text)};
}

as_span as_span_trim(as_span span) {
    while (span.at < span.end) {
        bool two = span.end - span.at >= 2;
        if (is_space(*span.at)) {
            span.at++;
        } else if (is_space(span.end[-1])) {
            span.end--;
        } else if (two && is_no_break_space(span.at)) {
            span.at += 2;
        } else if (two && is_no_break_space(span.end - 2)) {
            span.end -= 2;
        } else {
            break;
        }
    }
    return span;
}

as_span as_span_take_line(as_span *text) {
    const char *end = text->at;
    while (end < text->end && *end != '\n' && *end != '\r') {
        end++;
    }
    as_span line = {text->at, end};
    bool two = text->end - end >= 2 && end[0] == '\r' && end[1] == '\n';
    text->at = end + (end < text->end) + two;
    return line;
}

/* The next character that is no space, in lower case; -1 at the end. */
static int next_letter(as_span *span) {
    while (span->at < span->end && is_space(*span->at)) {
        span->at++;
    }
    if (span->at == span->end) {
        return -1;
    }
    int letter = (unsigned char)*span->at++;
    return letter >= 'A' && letter <= 'Z' ? letter | 0x20 : letter;
}

bool as_span_is_name(as_span span, const char *name) {
    as_span other = as_span_of(name);
    for (;;) {
        int letter = next_letter(&span);
        if (letter != next_letter(&other)) {
            return false;
        }
        if (letter < 0) {
            return true;
        }
    }
}

const char *as_span_find_name(as_span span, const char *const *names, int32_t name_count) {
    for (int32_t i = 0; i < name_count; i++) {
        if (as_span_is_name(span, names[i])) {
            return names[i];
        }
    }
    return NULL;
}

static as_span take_digits(as_span *text) {
    as_span digits = {text->at, text->at};
    while (digits.end < text->end && is_digit(*digits.end)) {
        digits.end++;
    }
    text->at = digits.end;
    return digits;
}

static char take_one_of(as_span *text, char a, char b) {
    if (text->at < text->end && (*text->at == a || *text->at == b)) {
        return *text->at++;
    }
    return 0;
}

static bool take_exponent(as_span *text, int64_t *out) {
    *out = 0;
    if (!take_one_of(text, 'e', 'E')) {
        return true;
    }
    bool negative = take_one_of(text, '+', '-') == '-';
    as_span digits = take_digits(text);
    for (const char *at = digits.at; at < digits.end; at++) {
        *out = as_min(*out * 10 + (*at - '0'), INT32_MAX);
    }
    *out = negative ? -*out : *out;
    return digits.at < digits.end;
}

/* Exactly: the first `whole_count` digits make the value, and the others must be 0. */
static const char *join_digits(as_span whole, as_span fraction, int64_t whole_count, int64_t *out) {
    int64_t value = 0;
    for (int64_t place = 0;; place++) {
        as_span *digits = whole.at < whole.end ? &whole : &fraction;
        if (digits->at == digits->end && (place >= whole_count || value == 0)) {
            *out = value;
            return NULL;
        }
        int digit = digits->at < digits->end ? *digits->at++ - '0' : 0;
        if (place >= whole_count && digit != 0) {
            return "is not a whole number";
        }
        if (place < whole_count &&
            !(as_checked_mul(value, 10, &value) && as_checked_add(value, digit, &value))) {
            return "is past signed 64 bits";
        }
    }
}

static const char *parse_size(as_span text, bool dots_may_group, int64_t *out) {
    bool negative = take_one_of(&text, '+', '-') == '-';
    as_span whole = take_digits(&text);
    char point = take_one_of(&text, '.', ',');
    as_span fraction = take_digits(&text);
    bool plain = text.at == text.end;
    int64_t exponent;
    if ((whole.at == whole.end && fraction.at == fraction.end) || !take_exponent(&text, &exponent) ||
        text.at != text.end) {
        return "is not a number";
    }
    bool like_thousands = plain && fraction.end - fraction.at == 3 && whole.at < whole.end &&
                          whole.end - whole.at <= 3 && *whole.at != '0';
    if (like_thousands && (point == ',' || dots_may_group)) {
        return "is ambiguous: the mark may be a decimal one, or may group thousands";
    }
    const char *fault = join_digits(whole, fraction, whole.end - whole.at + exponent, out);
    return negative && (fault || *out != 0) ? "is negative" : fault;
}

const char *as_span_to_size(as_span span, bool dots_may_group, int64_t *out) {
    if (span.at == span.end) {
        return "is empty";
    }
    int64_t value = 0;
    const char *at = span.at;
    for (; at < span.end && at - span.at < 18 && is_digit(*at); at++) {
        value = value * 10 + (*at - '0');
    }
    *out = value;
    return at == span.end ? NULL : parse_size(span, dots_may_group, out);
}
