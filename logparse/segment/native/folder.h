#pragma once
#define PY_SSIZE_T_CLEAN
#include <Python.h>

PyObject *py_glance(PyObject *self, PyObject *args);
PyObject *py_survey(PyObject *self, PyObject *args);
