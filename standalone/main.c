/* Starts CPython on the modules that are linked in. It reads no file to do so, not even its own. */
#include <Python.h>
#include <nss.h>

__asm__(".pushsection .rodata\nbytecode: .incbin \"frozen.bin\"\n.popsection");
extern const unsigned char bytecode[];

static const struct _frozen frozen_modules[] = {
#include "frozen.h"
    {NULL},
};

#define C_MODULES(X) \
    X(_crc32c) X(_decompress) X(_bz2) X(_contextvars) X(_json) X(_lzma) X(_queue) X(_typing) X(mmap) \
    X(resource) X(termios) X(_multibytecodec) X(_codecs_cn) X(_codecs_hk) X(_codecs_iso2022) \
    X(_codecs_jp) X(_codecs_kr) X(_codecs_tw)
#define DECLARE(name) PyMODINIT_FUNC PyInit_##name(void);
#define ENTRY(name) {#name, PyInit_##name},

C_MODULES(DECLARE)
#define LOOP DECLARE
#include "loops.h"
#undef LOOP

#define LOOP(name) {"logparse.loops." #name, PyInit_##name},
static struct _inittab c_modules[] = {
#include "loops.h"
    C_MODULES(ENTRY){NULL},
};

static void check(PyStatus status) {
    if (PyStatus_Exception(status)) Py_ExitStatusException(status);
}

int main(int argc, char **argv) {
    /* Otherwise glibc would load the host's libraries, as nsswitch.conf names them, to find a user's name. */
    __nss_configure_lookup("passwd", "files");
    __nss_configure_lookup("group", "files");

    PyPreConfig early;
    PyPreConfig_InitIsolatedConfig(&early);
    early.utf8_mode = 1;
    check(Py_PreInitialize(&early));

    PyImport_FrozenModules = frozen_modules;
    if (PyImport_ExtendInittab(c_modules) < 0) check(PyStatus_NoMemory());

    PyConfig config;
    PyConfig_InitIsolatedConfig(&config);
    config.install_signal_handlers = 1;
    config.site_import = 0;
    config.module_search_paths_set = 1; /* to the empty list */
    check(PyConfig_SetBytesArgv(&config, argc, argv));
    check(PyConfig_SetString(&config, &config.home, L"/")); /* so that CPython does not look for one */
    check(PyConfig_SetString(&config, &config.run_command, L"import _start; _start.run()"));
    check(Py_InitializeFromConfig(&config));
    PyConfig_Clear(&config);
    return Py_RunMain();
}
