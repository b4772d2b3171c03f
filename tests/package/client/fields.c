/* A user's program of the fields library: the dot product of an array with itself. */
#include <anyshape/fields.h>
#include <stdio.h>

int main(void) {
    float values[] = {1, 2, 3};
    as_error error = {.message = "the result is wrong"};
    as_device *device = NULL;
    as_array *array = NULL;
    as_scalar dot = {0};
    bool right = as_device_open("cpu", NULL, &device, &error) == AS_OK &&
                 as_array_wrap(device, AS_F32, 1, (int64_t[]){3}, values, &array, &error) == AS_OK &&
                 as_dot(&dot, array, array, NULL, &error) == AS_OK && dot.re == 14;
    as_array_release(array, NULL);
    as_device_close(device);
    puts(right ? "right" : error.message);
    return !right;
}
