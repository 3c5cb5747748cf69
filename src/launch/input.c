#include "launch/input.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum { PIECE_BYTES = 256 << 10 };

void input_rewind(Input *input) {
    input->is_awaited = input->is_closed = false;
    input->offset = 0;
}

/* Reading the terminal from there would stop us, which the nodes would take for our death. */
static bool is_in_background(void) {
    pid_t foreground = tcgetpgrp(STDIN_FILENO);
    return foreground > 0 && foreground != getpgrp();
}

/* Returns its size, which is 0 at the end, or -1 if there is none yet. */
static ssize_t read_piece(Input *input, char *piece) {
    if (input->has_ended)
        return 0;
    if (is_in_background() ||
        poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, 0) != 1)
        return -1;
    ssize_t size = read(STDIN_FILENO, piece, PIECE_BYTES);
    /* What cannot be read, as under nohup, is no input. */
    input->has_ended = size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR);
    return input->has_ended ? 0 : size;
}

bool input_forward(Input *input, Agents *agents, Error *error) {
    static char piece[PIECE_BYTES];
    if (input->is_awaited || input->is_closed)
        return true;
    ssize_t size = input->kept && fseek(input->kept, input->offset, SEEK_SET) == 0
                       ? (ssize_t)fread(piece, 1, sizeof piece, input->kept)
                       : 0;
    if (size == 0 && (size = read_piece(input, piece)) > 0 && input->kept &&
        (fwrite(piece, 1, (size_t)size, input->kept) != (size_t)size || fflush(input->kept) != 0))
        return fail(error, "cannot keep the input for the later runs: %s", strerror(errno));
    if (size < 0) {
        agents->awaits_input = !is_in_background();
        return true;
    }
    connection_tell(agents->connections, REQUEST(DO_INPUT, .data = piece, .bytes = (size_t)size));
    input->offset += size;
    input->is_awaited = size > 0;
    input->is_closed = size == 0;
    return true;
}
