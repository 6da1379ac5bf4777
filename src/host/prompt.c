// Line editing. Readline's callback interface lets Ctrl-C abandon a line without a long jump.
#include <errno.h>
#include <fcntl.h>
#include <lauxlib.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/select.h>
#include <unistd.h>
// Readline's headers need FILE.
#include <readline/history.h>
#include <readline/readline.h>

#include "host/host.h"

enum { HISTORY_LINES = 2000 };
static const char HISTORY_KEY[] = "onset.history";

static char *entered;
static bool finished;
static volatile sig_atomic_t cancelled;

static void on_line(char *line) {
    rl_callback_handler_remove();
    entered = line;
    finished = true;
}

static void on_cancel(int number) {
    (void)number;
    cancelled = 1;
}

// SIGINT is blocked except while waiting, so that none is missed.
static void edit_line(const char *prompt) {
    struct sigaction action = {.sa_handler = on_cancel}, previous;
    sigset_t blocked, waiting;
    sigemptyset(&action.sa_mask);
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGINT);
    sigprocmask(SIG_BLOCK, &blocked, &waiting);
    sigaction(SIGINT, &action, &previous);

    entered = NULL;
    finished = false;
    cancelled = 0;
    rl_catch_signals = 0;
    rl_callback_handler_install(prompt, on_line);
    while (!finished && !cancelled) {
        fd_set input;
        FD_ZERO(&input);
        FD_SET(STDIN_FILENO, &input);
        if (pselect(STDIN_FILENO + 1, &input, NULL, NULL, NULL, &waiting) > 0)
            rl_callback_read_char();
        else if (errno != EINTR)
            break;
    }
    if (!finished) {
        rl_free_line_state();
        rl_callback_sigcleanup();
        rl_callback_handler_remove();
        rl_crlf();
    }
    sigprocmask(SIG_SETMASK, &waiting, NULL);
    sigaction(SIGINT, &previous, NULL);
}

int onset_host_read_line(lua_State *L) {
    edit_line(luaL_checkstring(L, 1));
    if (!entered) {
        lua_pushboolean(L, false);
        return cancelled ? 1 : 0;
    }
    if (*entered) {
        add_history(entered);
        if (lua_getfield(L, LUA_REGISTRYINDEX, HISTORY_KEY) == LUA_TSTRING)
            append_history(1, lua_tostring(L, -1));
    }
    lua_pushstring(L, entered);
    free(entered);
    return 1;
}

int onset_host_open_history(lua_State *L) {
    const char *path = luaL_checkstring(L, 1);
    rl_readline_name = "onset";
    int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (file < 0) return 0;
    close(file);
    history_truncate_file(path, HISTORY_LINES);
    read_history(path);
    lua_settop(L, 1);
    lua_setfield(L, LUA_REGISTRYINDEX, HISTORY_KEY);
    return 0;
}
