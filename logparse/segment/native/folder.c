/* The system calls for a folder of segments, without a Python call for each. */
#include "folder.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "batch.h"

#ifdef __APPLE__
#define st_mtim st_mtimespec
#endif

static int open_folder(PyObject *path) {
    int folder = open(PyBytes_AsString(path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    Py_DECREF(path);
    return folder;
}

/* NULL for a name that is not UTF-8, which no segment's is. */
static const char *name_at(PyObject *names, Py_ssize_t index) {
    const char *name = PyUnicode_AsUTF8AndSize(PyList_GetItem(names, index), NULL);
    if (!name) PyErr_Clear();
    return name;
}

static bool read_last_time_entry(int folder, const char *log, uint8_t entry[12]) {
    char name[64];
    int stem = (int)strcspn(log, ".");
    if (snprintf(name, sizeof name, "%.*s.timeindex", stem, log) >= (int)sizeof name) return false;
    int file = openat(folder, name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0) return false;
    off_t size = lseek(file, 0, SEEK_END);
    bool whole = size > 0 && size % 12 == 0 && pread(file, entry, 12, size - 12) == 12;
    close(file);
    return whole;
}

static PyObject *glance_at(int folder, const char *log) {
    struct stat status;
    uint8_t entry[12];
    if (!log || fstatat(folder, log, &status, 0) < 0 || !read_last_time_entry(folder, log, entry)) Py_RETURN_NONE;
    long long mtime_ms = (long long)status.st_mtim.tv_sec * 1000 + status.st_mtim.tv_nsec / 1000000;
    return Py_BuildValue("LLLKLi", (long long)status.st_size, mtime_ms, (long long)status.st_blocks * 512,
                         (unsigned long long)status.st_ino, (long long)be64(entry), (int32_t)be32(entry + 8));
}

PyObject *py_glance(PyObject *self, PyObject *args) {
    PyObject *path, *logs;
    if (!PyArg_ParseTuple(args, "O&O!", PyUnicode_FSConverter, &path, &PyList_Type, &logs)) return NULL;
    int folder = open_folder(path);
    PyObject *rows = PyList_New(PyList_Size(logs));
    for (Py_ssize_t i = 0; rows && i < PyList_Size(rows); i++) {
        PyObject *row = glance_at(folder, name_at(logs, i));
        if (!row || PyList_SetItem(rows, i, row) < 0) Py_CLEAR(rows);
    }
    if (folder >= 0) close(folder);
    return rows;
}

PyObject *py_weigh(PyObject *self, PyObject *args) {
    PyObject *path, *names;
    if (!PyArg_ParseTuple(args, "O&O!", PyUnicode_FSConverter, &path, &PyList_Type, &names)) return NULL;
    int folder = open_folder(path);
    long long apparent = 0, blocks = 0;
    Py_ssize_t done = 0;
    for (struct stat status; done < PyList_Size(names); done++) {
        const char *name = name_at(names, done);
        if (!name || fstatat(folder, name, &status, 0) < 0) break;
        if (__builtin_add_overflow(apparent, status.st_size, &apparent)) break;
        blocks += status.st_blocks;
    }
    if (folder >= 0) close(folder);
    if (done < PyList_Size(names)) Py_RETURN_NONE;
    return Py_BuildValue("LL", apparent, blocks * 512);
}
